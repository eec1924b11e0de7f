package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"drydock/internal/model/scripted"
	"drydock/internal/repo"
	"drydock/internal/run"
)

// patience only keeps a broken test from hanging.
const patience = 1 * time.Minute

// user is someone with a project, a home and a scripted model.
type user struct {
	t             testing.TB
	work, project string
	environ       []string
	model         *scripted.Server
}

func newUser(t testing.TB, files map[string]string) *user {
	t.Helper()
	u := &user{t: t, work: t.TempDir()}
	t.Cleanup(func() { _ = repo.RemoveTree(u.work) })
	var err error
	if u.model, err = scripted.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(u.model.Close)
	u.project = filepath.Join(u.work, "project")
	u.environ = append(decoyEnviron(t, u.work), append(modelEnviron(u.model), "TERM=xterm")...)
	if err := os.Mkdir(u.project, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		u.write("project/"+name, content)
	}
	return u
}

// withToolchains swaps the decoy home for the real one's languages and registries.
func (u *user) withToolchains() *user {
	u.environ = append(userEnviron(u.work), modelEnviron(u.model)...)
	return u
}

func (u *user) write(name, content string) string {
	u.t.Helper()
	path := filepath.Join(u.work, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		u.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		u.t.Fatal(err)
	}
	return path
}

func (u *user) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(u.work, name))
	return string(content)
}

// replyWith scripts a reply that holds one file.
func (u *user) replyWith(name, content string) {
	u.model.Add(scripted.Step{Text: name + "\n```\n" + content + "\n```\n"})
}

func (u *user) program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	u.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, name, args...)
	command.Dir, command.Env = u.project, u.environ
	return command
}

// run returns both streams and the exit code.
func (u *user) run(args ...string) (string, int) {
	command := u.program("drydock", args...)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

// must runs a program outside the sandbox.
func (u *user) must(name string, args ...string) string {
	u.t.Helper()
	output, err := u.program(name, args...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
	return string(output)
}

func (u *user) latest() run.Report {
	u.t.Helper()
	var report run.Report
	if err := json.Unmarshal([]byte(u.must("drydock", "show", "--json")), &report); err != nil {
		u.t.Fatal(err)
	}
	return report
}

func wantAll(t testing.TB, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}

func wantNone(t testing.TB, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(output, part) {
			t.Errorf("%q is in:\n%s", part, output)
		}
	}
}

func eventually(t testing.TB, what func() string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what())
		}
	}
}

// sitting is drydock at a terminal.
type sitting struct {
	t        testing.TB
	command  *exec.Cmd
	terminal *os.File
	drained  chan struct{}

	mu    sync.Mutex
	shown bytes.Buffer
	// seen is how much of it earlier expectations took.
	seen int
}

func (u *user) sit(args ...string) *sitting {
	u.t.Helper()
	s := &sitting{t: u.t, command: u.program("drydock", args...), drained: make(chan struct{})}
	var err error
	if s.terminal, err = pty.StartWithSize(s.command, &pty.Winsize{Rows: 50, Cols: 200}); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { s.terminal.Close() })
	go func() {
		defer close(s.drained)
		_, _ = s.terminal.WriteTo(s)
	}()
	return s
}

func (s *sitting) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.Write(p)
}

func (s *sitting) screen() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown.String()
}

// expect waits for new output that matches, and returns the pattern's last group.
func (s *sitting) expect(pattern string) string {
	s.t.Helper()
	wanted := regexp.MustCompile(pattern)
	var at []int
	eventually(s.t, func() string { return pattern + " in:\n" + s.screen() }, func() bool {
		at = wanted.FindStringSubmatchIndex(s.screen()[s.seen:])
		return at != nil
	})
	found := s.screen()[s.seen+at[len(at)-2] : s.seen+at[len(at)-1]]
	s.seen += at[1]
	return found
}

func (s *sitting) answer(question, keys string) {
	s.t.Helper()
	s.expect(question)
	s.press(keys)
}

func (s *sitting) press(keys string) {
	s.t.Helper()
	if _, err := s.terminal.WriteString(keys); err != nil {
		s.t.Fatal(err)
	}
}

func (s *sitting) wantExit(code int) {
	s.t.Helper()
	_ = s.command.Wait()
	<-s.drained
	if got := s.command.ProcessState.ExitCode(); got != code {
		s.t.Fatalf("the exit code is %d, not %d:\n%s", got, code, s.screen())
	}
}

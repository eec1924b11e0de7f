package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"drydock/internal/model/scripted"
)

// This file holds the commands that the scripts in testdata use.

// scriptT skips or fails one script, not all of them.
type scriptT struct {
	testing.TB
	ts *testscript.TestScript
}

func (s scriptT) Fatalf(format string, args ...any) { s.ts.Fatalf(format, args...) }

func (s scriptT) Skipf(format string, args ...any) {
	s.ts.Value(skipKey{}).(testscript.T).Skip(fmt.Sprintf(format, args...))
}

type skipKey struct{}

// replies adds a step to the model's script for each FILE, cut:FILE, broken:FILE,
// stalled:FILE or HTTP status.
func replies(ts *testscript.TestScript, _ bool, args []string) {
	for _, arg := range args {
		step := scripted.Step{RetryAfter: "0"}
		if step.Status, _ = strconv.Atoi(arg); step.Status == 0 {
			how, _, _ := strings.Cut(arg, ":")
			step.Text = ts.ReadFile(filepath.Join(ts.Getenv("WORK"), strings.TrimPrefix(arg, how+":")))
			step.Truncated, step.Break, step.Stall = how == "cut", how == "broken", how == "stalled"
		}
		ts.Value(modelKey{}).(*scripted.Server).Add(step)
	}
}

// requests checks that the model got N requests, and prints the last or "all" of them.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	seen := ts.Value(modelKey{}).(*scripted.Server).Requests()
	if strconv.Itoa(len(seen)) != args[0] {
		ts.Fatalf("the model got %d requests, not %s", len(seen), args[0])
	}
	if len(args) == 1 {
		seen = seen[max(0, len(seen)-1):]
	}
	for _, request := range seen {
		fmt.Fprintf(ts.Stdout(), "%s\n", request.Body)
	}
}

// status runs a program, and checks its exit code.
func status(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, failed := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); failed {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, not %s", code, args[0])
	}
}

// jsonHas checks that stdout is one JSON object with each PATH=PATTERN, such as files.0.path=main.go.
func jsonHas(ts *testscript.TestScript, _ bool, args []string) {
	var root map[string]any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &root))
	for _, arg := range args {
		path, pattern, _ := strings.Cut(arg, "=")
		value, found := lookUp(root, strings.Split(path, "."))
		if !found || !regexp.MustCompile(`(?s)^(?:`+pattern+`)$`).MatchString(value) {
			ts.Fatalf("%s is %q (found: %v), which does not match %q", path, value, found, pattern)
		}
	}
}

func lookUp(value any, path []string) (string, bool) {
	for _, key := range path {
		found := false
		switch container := value.(type) {
		case map[string]any:
			value, found = container[key]
		case []any:
			i, err := strconv.Atoi(key)
			if found = err == nil && i < len(container); found {
				value = container[i]
			}
		}
		if !found {
			return "", false
		}
	}
	if text, ok := value.(string); ok {
		return text, true
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err == nil
}

// capture sets the variable NAME to the first group of PATTERN in stdout or stderr.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("the output does not match %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// tree prints every name, mode and byte below a folder.
func tree(ts *testscript.TestScript, _ bool, args []string) {
	root := os.DirFS(ts.MkAbs(args[0]))
	ts.Check(fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			content, _ := fs.ReadFile(root, path)
			fmt.Fprintf(ts.Stdout(), "%s %v %q\n", path, info.Mode(), content)
		}
		return err
	}))
}

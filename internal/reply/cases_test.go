package reply_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/reply"
)

// files is a project in memory.
type files map[string]string

func (f files) ReadFile(path string) ([]byte, error) {
	content, ok := f[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

// failer is the part of testing.T that rapid.T has too.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// read returns the project after the reply, and checks what holds for every reply.
func read(t failer, text string, before files) (files, *reply.Refusal) {
	t.Helper()
	changes, err := reply.Read(text, before)
	if err != nil {
		var refusal *reply.Refusal
		if !errors.As(err, &refusal) || len(refusal.Problems) == 0 || changes != nil {
			t.Fatalf("Read gave %d changes and the error %#v", len(changes), err)
		}
		return nil, refusal
	}
	after := files{}
	maps.Copy(after, before)
	for i, c := range changes {
		if i > 0 && changes[i-1].Path >= c.Path {
			t.Fatalf("%q is out of order", c.Path)
		}
		old, existed := before[c.Path]
		if (c.Delete && !existed) || (!c.Delete && existed && old == string(c.Content) && !c.Executable) {
			t.Fatalf("the change to %q changes nothing", c.Path)
		}
		if after[c.Path] = string(c.Content); c.Delete {
			delete(after, c.Path)
		}
	}
	return after, nil
}

func wantFiles(t failer, text string, before, want files) {
	t.Helper()
	got, refusal := read(t, text, before)
	if refusal != nil {
		t.Fatalf("refused:\n%s\nreply:\n%s", refusal.Feedback(), text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("files differ (-want +got):\n%s\nreply:\n%s", diff, text)
	}
}

func wantRefusal(t failer, text string, before files, cause reply.Cause) {
	t.Helper()
	_ = refusalOf(t, text, before, cause)
}

func refusalOf(t failer, text string, before files, cause reply.Cause) *reply.Refusal {
	t.Helper()
	got, refusal := read(t, text, before)
	if refusal == nil {
		t.Fatalf("want %q, got the files %.2000q\nreply:\n%.2000s", cause, got, text)
	}
	if !refusal.Has(cause) {
		t.Fatalf("want %q, got:\n%s\nreply:\n%.2000s", cause, refusal.Feedback(), text)
	}
	return refusal
}

type storedCase struct {
	name, reply, refuse string
	before, want        files
}

func storedCases(t testing.TB) []storedCase {
	t.Helper()
	replies, err := filepath.Glob("testdata/cases/*/*/reply.md")
	if err != nil || len(replies) < 70 {
		t.Fatalf("found %d cases: %v", len(replies), err)
	}
	var cases []storedCase
	for _, name := range replies {
		c := storedCase{name: strings.TrimPrefix(filepath.Dir(name), "testdata/cases/"), before: files{}, want: files{}}
		folder := os.DirFS(filepath.Dir(name))
		err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(folder, path)
			switch top, rest, _ := strings.Cut(path, "/"); top {
			case "reply.md":
				c.reply = string(content)
			case "refuse":
				c.refuse = strings.TrimSpace(string(content))
			case "before":
				c.before[rest] = string(content)
			case "want":
				c.want[rest] = string(content)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestStoredCases(t *testing.T) {
	for _, c := range storedCases(t) {
		t.Run(c.name, func(t *testing.T) {
			if c.refuse == "" {
				wantFiles(t, c.reply, c.before, c.want)
				return
			}
			words, path, _ := strings.Cut(c.refuse, ": ")
			cause := reply.Cause(words)
			if slices.Contains([]string{"outside the project", "protected path"}, words) {
				cause = reply.UnsafePath
			}
			refusal := refusalOf(t, c.reply, c.before, cause)
			if len(refusal.Problems) != 1 || refusal.Problems[0].Path != path || !strings.Contains(refusal.Error(), path) {
				t.Errorf("want one problem with %q, got %+v", path, refusal.Problems)
			}
		})
	}
}

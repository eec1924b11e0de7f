package cache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func store(c *Cache, url, content string) {
	draft := c.Begin(url)
	defer draft.Discard()
	fmt.Fprint(draft, content)
	sum := sha256.Sum256([]byte(content))
	draft.Keep(sum[:], "sha512")
}

func load(c *Cache, url string) string {
	entry := c.Open(url)
	if entry == nil {
		return ""
	}
	defer entry.Close()
	content, _ := io.ReadAll(entry)
	return string(content)
}

func age(t *testing.T, path string, by time.Duration) {
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

func TestDamagedEntryIsDropped(t *testing.T) {
	c := New(t.TempDir(), 1<<20)
	for name, damage := range map[string]func([]byte) []byte{
		"changed": func(b []byte) []byte { b[0]++; return b },
		"note":    func(b []byte) []byte { b[len(b)-trailerBytes]++; return b },
		"cut":     func(b []byte) []byte { return b[:len(b)-1] },
		"empty":   func([]byte) []byte { return nil },
	} {
		if store(c, name, "archive"); load(c, name) != "archive" {
			t.Fatal("not stored")
		}
		content, _ := os.ReadFile(c.path(name))
		if err := os.WriteFile(c.path(name), damage(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if c.Open(name) != nil {
			t.Errorf("%s: served", name)
		}
	}
	if left, _ := os.ReadDir(c.dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestLeastRecentlyUsedIsEvicted(t *testing.T) {
	c, content := New(t.TempDir(), 1000), strings.Repeat("x", 200)
	abandoned := c.Begin("abandoned")
	defer abandoned.Discard()
	age(t, abandoned.file.Name(), 2*abandonedAfter)
	for i, url := range []string{"a", "b", "c", "d"} {
		store(c, url, content)
		age(t, c.path(url), time.Duration(10-i)*time.Minute)
	}
	load(c, "a")
	store(c, "e", content)
	store(c, "huge", content+content)
	for url, want := range map[string]string{"a": content, "b": "", "c": content, "d": content, "e": content, "huge": ""} {
		if got := load(c, url); got != want {
			t.Errorf("%s has %d bytes, want %d", url, len(got), len(want))
		}
	}
	if left, _ := os.ReadDir(c.dir); len(left) != 4 {
		t.Errorf("left %v", left)
	}
}

func TestFailedWriteOnlyStopsStoring(t *testing.T) {
	c := New(t.TempDir(), 1<<20)
	store(c, "old", "archive")
	draft := c.Begin("new")
	draft.file.Close()
	if n, err := draft.Write([]byte("data")); n != 4 || err != nil {
		t.Errorf("Write = %d, %v", n, err)
	}
	store(c, "later", "archive")
	if left, _ := filepath.Glob(c.dir + "/*"); len(left) != 1 || load(c, "old") != "archive" {
		t.Errorf("left %v", left)
	}
}

func TestWritersThatShareAFolderNeverShowAPart(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			c := New(dir, 50_000)
			for i := range 100 {
				url := fmt.Sprint(i % 7)
				content := strings.Repeat(url, 10_000)
				store(c, url, content)
				if got := load(c, url); got != "" && got != content {
					t.Errorf("got %d bytes", len(got))
				}
			}
		})
	}
	writers.Wait()
}

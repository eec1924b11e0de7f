package repo

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// text is one side of a merge. The zero text is an absent file.
type text struct {
	kind    uint32 // the type bits of a stat's mode
	content []byte
}

func (t text) equal(other text) bool {
	return t.kind == other.kind && bytes.Equal(t.content, other.content)
}

func (t text) mergeable() bool { return t.kind == syscall.S_IFREG && bytes.IndexByte(t.content, 0) < 0 }

// merge joins the user's change from base with another, or says why they conflict.
func (r *Repo) merge(ctx context.Context, base, users, other text) (merged text, conflict string, err error) {
	switch {
	case users.equal(base):
		return other, "", nil
	case users.equal(other), other.equal(base):
		return users, "", nil
	case base.kind == 0:
		return text{}, "a file of yours is in its place", nil
	case users.kind == 0:
		return text{}, "you deleted it", nil
	case other.kind == 0:
		return text{}, "you changed it, and it would be deleted", nil
	case !base.mergeable() || !users.mergeable() || !other.mergeable():
		return text{}, "you changed it too, and it is not text", nil
	}
	return r.mergeLines(ctx, users.content, base.content, other.content)
}

func (r *Repo) mergeLines(ctx context.Context, sides ...[]byte) (merged text, conflict string, err error) {
	dir, err := os.MkdirTemp(r.path("tmp"), "merge")
	if err != nil {
		return text{}, "", err
	}
	defer os.RemoveAll(dir)
	files := []string{filepath.Join(dir, "users"), filepath.Join(dir, "base"), filepath.Join(dir, "other")}
	for i, file := range files {
		if err := os.WriteFile(file, sides[i], 0o600); err != nil {
			return text{}, "", err
		}
	}
	var out bytes.Buffer
	err = run(r.git(ctx, r.path("git"), slices.Concat([]string{"merge-file", "--stdout", "--quiet"}, files)...), &out)
	// The exit code counts the conflicts, up to 127.
	if code := exitCode(err); 0 < code && code <= 127 {
		return text{}, "you changed the same lines", nil
	}
	return text{syscall.S_IFREG, out.Bytes()}, "", err
}

package repo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// view is a temporary Git folder that shows a user's objects, refs and index
// under a config of Drydock's. Git never sees the user's own config or hooks,
// and whatever it writes lands here.
type view struct {
	repo        *Repo
	user        *userRepo
	dir, gitDir string
}

func (r *Repo) openView(u *userRepo) (*view, error) {
	dir, err := os.MkdirTemp(r.path("tmp"), "view")
	if err != nil {
		return nil, err
	}
	v := &view{repo: r, user: u, dir: dir, gitDir: dir}
	if err := v.fill(); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *view) close() { _ = os.RemoveAll(v.dir) }

func (v *view) fill() error {
	u := v.user
	config := gitConfig(u.format, "bare = true")
	if u.reftable {
		config += "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\trefStorage = reftable\n"
	}
	head, err := os.ReadFile(filepath.Join(u.gitDir, "HEAD"))
	errs := []error{
		err,
		os.MkdirAll(filepath.Join(v.dir, "objects", "info"), 0o700),
		os.Symlink(filepath.Join(u.commonDir, "objects"), filepath.Join(v.dir, "borrowed")),
		os.WriteFile(filepath.Join(v.dir, "objects", "info", "alternates"), []byte("../borrowed\n"), 0o600),
		os.WriteFile(filepath.Join(v.dir, "config"), []byte(config), 0o600),
	}
	for _, name := range []string{"refs", "packed-refs", "reftable", "shallow"} {
		// Git may pack the refs at any moment.
		if target := filepath.Join(u.commonDir, name); name == "packed-refs" || nofollow.StatPath(target).Exists() {
			errs = append(errs, os.Symlink(target, filepath.Join(v.dir, name)))
		}
	}
	if u.reftable && u.gitDir != u.commonDir { // HEAD is in the worktree's own table.
		v.gitDir = filepath.Join(v.dir, "worktrees", "linked")
		errs = append(errs, os.MkdirAll(v.gitDir, 0o700),
			os.WriteFile(filepath.Join(v.gitDir, "commondir"), []byte("../..\n"), 0o600),
			os.Symlink(filepath.Join(u.gitDir, "reftable"), filepath.Join(v.gitDir, "reftable")))
	}
	return errors.Join(append(errs, os.WriteFile(filepath.Join(v.gitDir, "HEAD"), head, 0o600))...)
}

func (v *view) git(ctx context.Context, args ...string) command {
	return v.repo.git(ctx, v.gitDir, args...)
}

// indexEntry is a file of a user's index or commit, by its path from the
// folder that the userRepo is for.
type indexEntry struct {
	object.Entry
	stage           int
	assumeUnchanged bool
	skipWorktree    bool
}

// readIndex has Git read a copy, since merely reading a split index touches it.
func (r *Repo) readIndex(ctx context.Context, u *userRepo) error {
	if !u.watch(filepath.Join(u.gitDir, "index")).IsRegular() {
		return nil
	}
	v, err := r.openView(u)
	if err != nil {
		return err
	}
	defer v.close()
	if err := v.copyIndex(); err != nil {
		return err
	}
	listing, err := output(v.git(ctx, "ls-files", "--stage", "-v", "-z"))
	if err != nil {
		return err
	}
	for _, record := range records(listing) {
		fields, e, inside := u.parseListed(record)
		if inside && len(fields) == 4 {
			tag := fields[0]
			e.Mode, e.ID, e.stage = parseMode(fields[1]), fields[2], int(fields[3][0]-'0')
			e.assumeUnchanged, e.skipWorktree = tag == strings.ToLower(tag), strings.EqualFold(tag, "S")
			u.index = append(u.index, e)
		}
	}
	u.note = noteOf(u.index)
	return nil
}

// markFolders adds the folders on the way to a file, where they are missing.
func markFolders[T any](paths map[string]T, file string, mark T) {
	for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
		if _, known := paths[file[:end]]; known || file[:end] == "." {
			return
		}
		paths[file[:end]] = mark
	}
}

func (v *view) copyIndex() error {
	files, err := os.ReadDir(v.user.gitDir)
	for _, file := range files {
		source := filepath.Join(v.user.gitDir, file.Name())
		if file.Name() != "index" && !strings.HasPrefix(file.Name(), "sharedindex.") || !nofollow.StatPath(source).IsRegular() {
			continue
		}
		content, readErr := os.ReadFile(source)
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(v.gitDir, file.Name()), content, 0o600))
	}
	return err
}

// parseListed splits a record of ls-files or ls-tree.
func (u *userRepo) parseListed(record string) (fields []string, e indexEntry, inside bool) {
	head, name, _ := strings.Cut(record, "\t")
	e.Path, inside = strings.CutPrefix(name, u.prefix)
	return strings.Fields(head), e, inside
}

func parseMode(octal string) (mode uint32) {
	for _, digit := range octal {
		mode = mode<<3 | uint32(digit-'0')
	}
	return mode
}

// listCommit returns the folder's files in a commit and, for a subfolder that
// the commit has, its tree.
func (v *view) listCommit(ctx context.Context, commit string) (files []indexEntry, subtree string, err error) {
	args := []string{"ls-tree", "-r", "-t", "-z", commit}
	if v.user.prefix != "" {
		args = append(args, "--", v.user.prefix)
	}
	listing, err := output(v.git(ctx, args...))
	for _, record := range records(listing) {
		fields, e, inside := v.user.parseListed(record)
		if len(fields) != 3 {
			continue
		}
		e.Mode, e.ID = parseMode(fields[0]), fields[2]
		if inside && e.Mode != object.ModeTree {
			files = append(files, e)
		} else if !inside && e.Path+"/" == v.user.prefix {
			subtree = e.ID
		}
	}
	return files, subtree, err
}

// readObjects streams the user's objects to use, which gets a size of -1 for
// one that is missing, as in a partial clone.
func (v *view) readObjects(ctx context.Context, ids []string, use func(i int, size int64, content io.Reader) error) error {
	if len(ids) == 0 {
		return nil
	}
	cmd := v.git(ctx, "cat-file", "--batch", "--buffer")
	cmd.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		writer.CloseWithError(run(cmd, writer))
	}()
	defer func() { reader.Close(); <-done }()

	stream := bufio.NewReader(reader)
	for i := range ids {
		line, err := stream.ReadString('\n')
		if err != nil {
			return err
		}
		size := int64(-1)
		_, _ = fmt.Sscan(line, new(string), new(string), &size) // "ID missing" has no size.
		content := &io.LimitedReader{R: stream, N: size}
		if err := use(i, size, content); err != nil {
			return err
		}
		if _, err := stream.Discard(int(content.N) + 1); err != nil {
			return err
		}
	}
	return nil
}

// readObject returns nil for a missing object.
func (v *view) readObject(ctx context.Context, id string) (content []byte, err error) {
	err = v.readObjects(ctx, []string{id}, func(_ int, _ int64, r io.Reader) (err error) {
		content, err = io.ReadAll(r)
		return err
	})
	return content, err
}

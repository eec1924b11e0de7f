package repo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"syscall"

	"drydock/internal/repo/nofollow"
)

// transaction carries out a journal. It writes all new files first and only
// renames after that, keeping the old files until the end, so that going back
// needs no free space.
type transaction struct {
	*journal
	repo *Repo
	dir  nofollow.Dir
}

// steps is work in order, cut at every point where a crash leaves another state.
type steps []func() error

func (s *steps) add(step func() error) { *s = append(*s, step) }

func (t *transaction) perform(ctx context.Context, work steps) error {
	for _, step := range work {
		if err := errors.Join(ctx.Err(), t.repo.beforeStep()); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// carryOut makes all of the journal's changes, or none.
func (t *transaction) carryOut(ctx context.Context) error {
	err := t.perform(ctx, t.forward())
	committed, settleErr := t.repo.settle(context.WithoutCancel(ctx), t.journal)
	if committed {
		return nil // What is left to tidy up, the next operation does.
	}
	return errors.Join(err, settleErr)
}

func (t *transaction) forward() (work steps) {
	r, encoded := t.repo, encodeChecked(t.code)
	work.add(func() error { return r.writeDurably(r.path(journalFile), encoded) })
	var staged []string
	for i, file := range t.files {
		if file.after.exists() {
			staged = append(staged, t.temporary(i, "new"))
			work.add(func() error { return changedMeanwhile(file.path, t.write(t.temporary(i, "new"), file.after)) })
		}
	}
	work.add(func() error { return t.dir.SyncAll(append(staged, t.touchedFolders()...)) })
	work.add(func() error { return r.writeDurably(r.stagedMark(t.journal), nil) })
	for i, file := range t.files {
		if !file.after.exists() {
			work.add(func() error { return t.moveAside(i) })
		}
	}
	for _, folder := range t.removedFolders {
		work.add(func() error { return changedMeanwhile(folder.path, t.dir.Rmdir(folder.path)) })
	}
	for _, folder := range t.madeFolders {
		work.add(func() error { return changedMeanwhile(folder.path, t.makeFolder(folder)) })
	}
	for i, file := range t.files {
		if !file.after.exists() {
			continue
		}
		if file.before.exists() {
			work.add(func() error { return t.moveAside(i) })
		}
		work.add(func() error { return changedMeanwhile(file.path, t.dir.Move(t.temporary(i, "new"), file.path)) })
	}
	work.add(func() error { return t.dir.SyncAll(t.touchedFolders()) })
	work.add(func() error { return r.writeDurably(r.recordPath(t.run), encoded) })
	return work
}

// moveAside checks the file only after the move, when no editor can save over it.
func (t *transaction) moveAside(i int) error {
	file, old := t.files[i], t.temporary(i, "old")
	if err := t.dir.Move(file.path, old); err != nil {
		return changedMeanwhile(file.path, err)
	}
	moved, _, err := t.repo.readVersion(t.dir, old)
	if err == nil && !moved.sameContent(file.before) {
		err = changedMeanwhile(file.path, fs.ErrExist)
	}
	return err
}

func changedMeanwhile(name string, err error) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTEMPTY) || nofollow.Absent(err) {
		return conflictError([]conflict{{name, "it changed just now"}}, "Try again.")
	}
	return err
}

func (t *transaction) touchedFolders() []string {
	folders := map[string]bool{}
	for _, file := range t.files {
		folders[file.anchor], folders[path.Dir(file.path)] = true, true
	}
	for _, folder := range slices.Concat(t.removedFolders, t.madeFolders) {
		folders[path.Dir(folder.path)] = true
	}
	return slices.Collect(maps.Keys(folders))
}

func (t *transaction) write(name string, v version) error {
	blob, err := t.repo.undoCopies.Open("blob", v.blob)
	if err != nil {
		return err
	}
	defer blob.Close()
	return t.writeContent(name, v, blob)
}

func (t *transaction) writeContent(name string, v version, content io.Reader) error {
	if v.kind().IsLink() {
		target, err := io.ReadAll(content)
		if err == nil {
			err = t.dir.Symlink(string(target), name)
		}
		if err != nil {
			return err
		}
		return t.setOwnerAndMode(name, v)
	}
	f, err := t.dir.Create(name, v.mode&0o777)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	return t.setOwnerAndMode(name, v)
}

func (t *transaction) makeFolder(folder folderStep) error {
	if err := t.dir.Mkdir(folder.path, folder.mode&0o777); err != nil {
		return err
	}
	return t.setOwnerAndMode(folder.path, folder.version)
}

func (t *transaction) setOwnerAndMode(name string, v version) error {
	stat, err := t.dir.Lstat(name)
	if err != nil {
		return err
	}
	if isRoot() && (stat.UID != v.uid || stat.GID != v.gid) {
		if err := t.dir.Chown(name, int(v.uid), int(v.gid)); err != nil {
			return err
		}
	} else if !v.fresh && stat.GID != v.gid {
		_ = t.dir.Chown(name, -1, int(v.gid)) // Only a member of the group can.
	}
	if v.fresh || v.kind().IsLink() || stat.Mode == v.mode {
		return nil
	}
	return t.dir.Chmod(name, v.mode&permBits)
}

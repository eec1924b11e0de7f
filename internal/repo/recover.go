package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"drydock/internal/fault"
	"drydock/internal/repo/nofollow"
)

// keptSuffix marks the earlier version of a file that a rollback could not put
// back, because the user's edits since the crash are in the way.
const keptSuffix = ".before-drydock-"

// recoverJournal settles what a dead process left. The caller holds the project's lock.
func (r *Repo) recoverJournal(ctx context.Context) error {
	j, err := r.loadJournal(r.path(journalFile))
	if err != nil || j == nil {
		return err
	}
	if _, err := r.settle(ctx, j); err != nil {
		return fault.New("recovery_failed", "an interrupted change to %s could not be settled: %w", r.project, err).
			WithFix("Remove that cause and run the command again. Until then, keep the .drydock-* files in the project.")
	}
	return nil
}

// settle ends a journal: it rolls back unless the commit point was passed, and
// removes the temporary files. It may itself be interrupted and run again.
func (r *Repo) settle(ctx context.Context, j *journal) (committed bool, err error) {
	record, err := r.loadJournal(r.recordPath(j.run))
	if err != nil {
		return false, err
	}
	committed = record != nil && record.token == j.token
	t := &transaction{journal: j, repo: r}
	var rollback, tidy, work steps
	if t.dir, err = nofollow.Open(j.root); err == nil {
		defer t.dir.Close()
		if !committed && nofollow.StatPath(r.stagedMark(j)).Exists() {
			rollback = t.backward(ctx)
		}
		tidy = t.removeTemporaries(committed)
	} else if !nofollow.Absent(err) {
		return committed, err
	}
	work = rollback
	work.add(func() error { return removeDurably(r.stagedMark(j)) })
	work = append(work, tidy...)
	work.add(func() error { return removeDurably(r.path(journalFile)) })
	return committed, t.perform(ctx, work)
}

func removeDurably(name string) error {
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncPath(path.Dir(name))
}

func (t *transaction) removeTemporaries(committed bool) (work steps) {
	for i := range t.files {
		work.add(func() error {
			err := errors.Join(t.dir.Remove(t.temporary(i, "new")), t.dir.Remove(t.temporary(i, "merged")))
			if committed {
				err = errors.Join(err, t.dir.Remove(t.temporary(i, "old")))
			}
			return err
		})
	}
	return work
}

func (t *transaction) backward(ctx context.Context) (work steps) {
	for i := range t.files {
		work.add(func() error { return t.takeBack(i) })
	}
	for _, folder := range slices.Backward(t.madeFolders) {
		work.add(func() error { return unlessOccupied(t.dir.Rmdir(folder.path)) })
	}
	for _, folder := range slices.Backward(t.removedFolders) {
		work.add(func() error { return unlessOccupied(t.makeFolder(folder)) })
	}
	for i := range t.files {
		work.add(func() error { return t.putBack(ctx, i) })
	}
	work.add(func() error { return t.dir.SyncAll(t.touchedFolders()) })
	return work
}

// unlessOccupied forgives a step that the user's own files stand in the way of.
func unlessOccupied(err error) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.ENOTEMPTY) || nofollow.Absent(err) {
		return nil
	}
	return err
}

// takeBack moves a new file out of its place again, unless the user edited it.
func (t *transaction) takeBack(i int) error {
	file, staged := t.files[i], t.temporary(i, "new")
	if stat, err := t.dir.Lstat(staged); err != nil || stat.Exists() || !file.after.exists() {
		return err
	}
	if old, err := t.dir.Lstat(t.temporary(i, "old")); err != nil || file.before.exists() && !old.Exists() {
		return err // Nothing could take its place.
	}
	current, _, err := t.repo.readVersion(t.dir, file.path)
	if err != nil || !current.sameContent(file.after) {
		return err
	}
	return t.dir.Move(file.path, staged)
}

// putBack returns an old file to its place. If the user has edited the file
// there since, it merges the two, or else leaves the old one beside it.
func (t *transaction) putBack(ctx context.Context, i int) error {
	file, old := t.files[i], t.temporary(i, "old")
	if stat, err := t.dir.Lstat(old); err != nil || !stat.Exists() {
		return err
	}
	err := t.dir.Move(old, file.path)
	if err == nil || unlessOccupied(err) != nil {
		return err
	}
	if merged, err := t.mergeBack(ctx, i); merged || err != nil {
		return err
	}
	const maxStem = 200
	name := path.Base(file.path)
	return t.dir.Move(old, path.Join(file.anchor, name[:min(len(name), maxStem)]+keptSuffix+path.Base(old)[len(".drydock-"):]))
}

func (t *transaction) mergeBack(ctx context.Context, i int) (bool, error) {
	file, temporary := t.files[i], t.temporary(i, "merged")
	// While the new file is still staged, what is in its place did not come from it.
	if staged, err := t.dir.Lstat(t.temporary(i, "new")); err != nil || staged.Exists() {
		return false, err
	}
	current, content, err := t.repo.readVersion(t.dir, file.path)
	if err != nil {
		return false, err
	}
	restored, merged, ok, err := t.repo.revert(ctx, file, current, content)
	if err != nil || !ok || !restored.exists() {
		return false, err
	}
	return true, t.perform(ctx, steps{
		func() error { return t.dir.Remove(temporary) },
		func() error { return t.writeContent(temporary, restored, bytes.NewReader(merged)) },
		func() error { return t.dir.SyncAll([]string{temporary}) },
		func() error { return t.dir.Replace(temporary, file.path) },
		func() error { return t.dir.Remove(t.temporary(i, "old")) },
	})
}

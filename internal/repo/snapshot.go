package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// SnapshotOptions choose what a snapshot holds.
type SnapshotOptions struct {
	// Clean takes the user's HEAD in place of the folder as it is.
	Clean bool
}

// Snapshot is the project at one moment.
type Snapshot struct {
	Commit string
	// InGit says that the project is in a Git repository, and Head is the commit
	// that the user's HEAD named. It is empty before the first commit.
	InGit bool
	Head  string
	// Withheld lists the untracked secret files that were seen and left out,
	// whether or not they are ignored.
	Withheld []string
}

// The messages of snapshots. A checkout tells by them which index it needs.
const (
	folderMessage = "Snapshot of the folder"
	headMessage   = "Snapshot of HEAD"
)

// Snapshot commits the project. An unchanged project gives the same commit
// again, and a missing folder an empty one.
func (r *Repo) Snapshot(ctx context.Context, options SnapshotOptions) (Snapshot, error) {
	lock, err := r.lockProject(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	defer lock.Release()
	batch := r.objects.NewBatch()
	defer batch.Discard()
	if options.Clean {
		return r.snapshotHead(ctx, batch)
	}
	root, err := nofollow.Open(r.project)
	if errors.Is(err, fs.ErrNotExist) {
		commit, err := r.commit(batch, nil, "", folderMessage)
		return Snapshot{Commit: commit}, err
	}
	if err != nil {
		return Snapshot{}, unreadable(err)
	}
	defer root.Close()

	m := loadManifest(r.path("snapshot.manifest"))
	if !r.objects.Has(m.commit) {
		m = &manifest{}
	}
	s, surveyed := blindSurvey(m), m.key == r.cacheKey() && outsideUnchanged(m.outside)
	if surveyed {
		if s, err = takeSurvey(ctx, root, m); err != nil {
			return Snapshot{}, err
		}
	}
	if !surveyed || len(s.changed) > 0 {
		if m, err = r.snapshotFolder(ctx, root, batch, s, surveyed); err != nil {
			return Snapshot{}, err
		}
		_ = m.save(r.path("snapshot.manifest")) // Only a cache.
		r.sweep()
	}
	return Snapshot{Commit: m.commit, InGit: m.inGit, Head: m.head, Withheld: m.leftOut}, nil
}

// snapshotFolder is told by surveyed that nothing outside the folder has changed.
func (r *Repo) snapshotFolder(ctx context.Context, root nofollow.Dir, batch *object.Batch, s *survey, surveyed bool) (*manifest, error) {
	began, last := time.Now(), s.last
	scopes := r.scopesOnDisk(root)
	m := &manifest{key: r.cacheKey()}
	if surveyed {
		m.inGit, m.head, m.outside = last.inGit, last.head, last.outside
	} else if err := r.noteHead(ctx, scopes, m, began); err != nil {
		return nil, err
	}
	w := &walker{root: root, scopes: scopes, tracked: trackedByUser, survey: s, knownRules: s.unchangedRules()}
	if err := w.walk(ctx); err != nil {
		return nil, err
	}
	carried, others, err := w.carryOver()
	if err != nil {
		return nil, err
	}
	h := &hasher{root: root, scopes: scopes, batch: batch, known: others}
	h.previous = func(file string, raw []byte) ([]byte, error) { return r.indexedVersion(ctx, scopes, file, raw) }
	err = inParallel(ctx, w.entries, func(e *entry) error {
		if e.Mode == 0 {
			return nil
		}
		if err := h.hash(ctx, e); err != nil && !nofollow.Absent(err) { // Editors' files come and go.
			return err
		}
		return useIndexedMode(ctx, scopes, e)
	})
	if err != nil {
		return nil, err
	}
	distrustRecent(w.entries, began)
	m.entries, m.outside = append(carried, w.entries...), watchAlso(m.outside, scopes.watched())
	m.leftOut = append(slices.DeleteFunc(last.leftOut, func(file string) bool { return !liesBelow(file, s.passed) }), w.secrets...)
	slices.Sort(m.leftOut)
	top, err := scopes.of(ctx, ".")
	if err != nil {
		return nil, err
	}
	message, err := top.user.noteIndex(batch)
	if err != nil {
		return nil, err
	}
	m.commit, err = r.commitChanges(batch, last.commit, differences(others, w.entries), "", message)
	return m, err
}

// snapshotOf returns the snapshot that a commit goes back to.
func (r *Repo) snapshotOf(id string) (string, object.Commit, error) {
	for {
		commit, err := r.objects.ReadCommit(id)
		if err != nil || commit.Parent == "" {
			return id, commit, err
		}
		id = commit.Parent
	}
}

// noteHead records the user's HEAD, and the files that would show its moving.
func (r *Repo) noteHead(ctx context.Context, scopes *scopes, m *manifest, began time.Time) error {
	top, err := scopes.of(ctx, ".")
	if err != nil || !top.user.inGit() {
		return err
	}
	refs, err := r.refsOf(ctx, top.user)
	m.inGit, m.head, m.outside = true, refs.head, top.user.watchRefs()
	distrustRecent(m.outside, began)
	return err
}

func trackedByUser(in *scope, name string, isDir bool) bool {
	indexed, tracked := in.user.tracked[in.inner+path.Base(name)]
	return tracked && isDir == (indexed == nil || indexed.Mode == object.ModeSubmodule)
}

// useIndexedMode honours core.fileMode for file systems without a usable
// executable bit.
func useIndexedMode(ctx context.Context, scopes *scopes, e *entry) error {
	in, err := scopes.of(ctx, path.Dir(e.Path))
	if err != nil || in.user.trustsMode || e.Mode == object.ModeLink {
		return err
	}
	e.Mode = object.ModeFile
	if indexed := in.indexed(path.Base(e.Path)); indexed != nil && indexed.Mode == object.ModeExecutable {
		e.Mode = object.ModeExecutable
	}
	return nil
}

// indexedVersion returns a file as the user's index has it, or nil. It asks Git
// only for a file that was edited.
func (r *Repo) indexedVersion(ctx context.Context, scopes *scopes, file string, raw []byte) ([]byte, error) {
	in, err := scopes.of(ctx, path.Dir(file))
	if err != nil {
		return nil, err
	}
	indexed := in.indexed(path.Base(file))
	if indexed == nil {
		return nil, nil
	}
	for _, guess := range [][]byte{bytes.ReplaceAll(raw, []byte("\r\n"), []byte("\n")), raw} {
		if in.user.format.ID("blob", guess) == indexed.ID {
			return guess, nil
		}
	}
	v, err := r.openView(in.user)
	if err != nil {
		return nil, err
	}
	defer v.close()
	return v.readObject(ctx, indexed.ID)
}

package repo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/repo/object"
)

// Why a path of a branch cannot be changed.
const (
	fixedSubmodule = "is a submodule, whose changes need a commit of their own"
	fixedUnseen    = "is not in the folder as Git has it (a sparse checkout, skip-worktree or assume-unchanged)"
)

// addUncommitted brings the branch's tree from the user's commit to a snapshot.
func (b *branchBuilder) addUncommitted(ctx context.Context, committed []indexEntry, id string, snapshot object.Commit) error {
	files, err := b.repo.readTree(id, everyFolder)
	if err != nil {
		return err
	}
	head := make(map[string]object.Entry, len(committed))
	for _, e := range committed {
		head[e.Path], b.trackedSecrets[e.Path] = e.Entry, true
		if snapshot.Message != headMessage {
			continue
		}
		if e.Mode == object.ModeSubmodule {
			b.fixed[e.Path] = fixedSubmodule
		} else if !files[e.Path].Exists() {
			b.fixed[e.Path] = fixedUnseen
		}
	}
	if snapshot.Message == headMessage {
		return nil
	}
	rules := b.repo.scopesInTree(maps.Clone(files))
	note, err := b.repo.readNote(snapshot)
	if err != nil {
		return err
	}
	for _, e := range note {
		if err := b.takeFromIndex(ctx, e, head[e.Path], files); err != nil {
			return err
		}
	}
	var changes []object.Change
	for name, old := range head {
		if !files[name].Exists() {
			changes = append(changes, object.Change{Path: name, Old: old})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		same, err := b.repo.standsFor(head[name], files[name])
		if err != nil {
			return err
		}
		if !same {
			changes = append(changes, object.Change{Path: name, Old: head[name], New: files[name]})
		}
	}
	return b.change(ctx, changes, rules)
}

// takeFromIndex puts an entry of the index among files, where Git would go by it and not by the folder.
func (b *branchBuilder) takeFromIndex(ctx context.Context, e indexEntry, committed object.Entry, files map[string]object.Entry) (err error) {
	b.trackedSecrets[e.Path] = true
	switch {
	case e.Mode == object.ModeSubmodule && !files[e.Path].Exists():
		b.fixed[e.Path] = fixedSubmodule
		if e.ID, err = b.repo.submoduleCommit(ctx, e.Path, takeBelow(files, e.Path), e.ID, committed.ID); err != nil {
			return err
		}
	case e.unseen():
		if same, err := b.repo.standsFor(e.Entry, files[e.Path]); err != nil || same {
			return err
		}
		b.fixed[e.Path] = fixedUnseen
		if e.Entry != committed && !b.hasObject(ctx, e.ID) {
			return fmt.Errorf("the repository no longer has %q as it was staged", e.Path)
		}
	default:
		return nil
	}
	files[e.Path], b.theirs[e.Entry] = e.Entry, true
	return nil
}

// takeBelow moves the files below dir to a map of their own, by their paths from there.
func takeBelow(files map[string]object.Entry, dir string) map[string]object.Entry {
	taken := map[string]object.Entry{}
	for name, file := range files {
		if inner, inside := strings.CutPrefix(name, dir+"/"); inside {
			taken[inner] = file
			delete(files, name)
		}
	}
	return taken
}

// standsFor reports whether an entry of the user's is a file of Drydock's, or its LFS pointer.
func (r *Repo) standsFor(users, ours object.Entry) (bool, error) {
	if users.Mode != ours.Mode || users.ID == ours.ID || ours.Mode == object.ModeSubmodule || !r.objects.Has(ours.ID) {
		return users.Mode == ours.Mode && users.ID == ours.ID, nil
	}
	pointer, err := r.lfsForm(ours.ID)
	return r.objects.Format.ID("blob", pointer) == users.ID, err
}

// submoduleCommit returns the commit of the submodule in dir that has just these
// files: its HEAD, or one of the candidates. With no files it is the first of those.
func (r *Repo) submoduleCommit(ctx context.Context, dir string, files map[string]object.Entry, candidates ...string) (string, error) {
	if len(files) == 0 {
		return candidates[0], nil // It is not initialised.
	}
	user, err := r.userRepoAt(ctx, filepath.Join(r.project, dir))
	if err != nil {
		return "", err
	}
	if user.gitDir != "" {
		refs, err := r.refsOf(ctx, user)
		if err != nil {
			return "", err
		}
		for _, commit := range append(candidates, refs.head) {
			if commit != "" && r.submoduleHolds(ctx, user, dir, commit, maps.Clone(files)) {
				return commit, nil
			}
		}
	}
	return "", fmt.Errorf("the submodule %q has uncommitted changes", dir)
}

// submoduleHolds is false also for a commit that cannot be read. It uses files up.
func (r *Repo) submoduleHolds(ctx context.Context, user *userRepo, dir, commit string, files map[string]object.Entry) bool {
	v, err := r.openView(user)
	if err != nil {
		return false
	}
	defer v.close()
	listed, _, err := v.listCommit(ctx, commit)
	return err == nil && !slices.ContainsFunc(listed, func(e indexEntry) bool {
		if e.Mode == object.ModeSubmodule {
			found, _ := r.submoduleCommit(ctx, path.Join(dir, e.Path), takeBelow(files, e.Path), e.ID)
			return found != e.ID
		}
		same, _ := r.standsFor(e.Entry, files[e.Path])
		delete(files, e.Path)
		return !same
	}) && len(files) == 0
}

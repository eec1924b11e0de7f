package repo

import (
	"context"
	"maps"
	"slices"

	"drydock/internal/repo/object"
)

// joinOverlapping has Git merge the sides, and takes from its result only the
// files that no conflict touches.
func (r *Repo) joinOverlapping(ctx context.Context, batch *object.Batch, s sides) (tree string, conflicts []string, err error) {
	work, err := r.openScratch()
	if err != nil {
		return "", nil, err
	}
	defer work.close()
	m, err := work.merge(ctx, s)
	if err != nil {
		return "", nil, err
	}
	changes, err := work.objects.Compare(s.ours, m.tree, checkName)
	if err != nil {
		return "", nil, err
	}
	if len(m.conflicted) > 0 {
		renames, err := work.renames(ctx, s.base, s.theirs)
		if err != nil {
			return "", nil, err
		}
		m.spreadConflicts(changes, renames)
		changes = slices.DeleteFunc(changes, func(c object.Change) bool { return within(c.Path, m.conflicted) })
		if conflicts, err = r.realPaths(m.conflicted, s); err != nil {
			return "", nil, err
		}
	}
	for _, c := range changes {
		if c.New.Exists() {
			if err := batch.Copy(work.objects, "blob", c.New.ID); err != nil {
				return "", nil, err
			}
		}
	}
	tree, err = batch.Edit(s.ours, changes)
	return tree, conflicts, err
}

// spreadConflicts adds the paths that cannot change while the conflicted ones
// stay: half a rename would lose a file, and no file can take a folder's place.
func (m gitMerge) spreadConflicts(changes []object.Change, renames [][2]string) {
	for _, c := range changes {
		if !c.New.Exists() && m.ourBlobs[c.Old.ID] {
			m.conflicted[c.Path] = true // Git moved our file to the conflict.
		}
	}
	for known := 0; known != len(m.conflicted); {
		known = len(m.conflicted)
		for _, pair := range renames {
			if within(pair[0], m.conflicted) || within(pair[1], m.conflicted) {
				m.conflicted[pair[0]], m.conflicted[pair[1]] = true, true
			}
		}
		staying := map[string]bool{}
		for _, c := range changes {
			if c.Old.Exists() && within(c.Path, m.conflicted) {
				markFolders(staying, c.Path, true)
			}
		}
		for _, c := range changes {
			if c.New.Exists() && staying[c.Path] {
				m.conflicted[c.Path] = true
			}
		}
	}
}

// realPaths leaves out the names that Git made up, such as NAME~SIDE for a file
// that is in a folder's way, unless it named no other.
func (r *Repo) realPaths(paths map[string]bool, s sides) ([]string, error) {
	folders, found := map[string]bool{}, map[string]bool{}
	for name := range paths {
		markFolders(folders, name, true)
	}
	for _, tree := range []string{s.base, s.ours, s.theirs} {
		files, err := r.objects.ReadTree(tree, checkName, func(dir string) bool {
			found[dir] = true
			return folders[dir]
		})
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found[file.Path] = true
		}
	}
	all := slices.Sorted(maps.Keys(paths))
	if named := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !found[name] }); len(named) > 0 {
		return named, nil
	}
	return all, nil
}

package repo

import (
	"context"
	"path"
	"slices"
	"sync"

	"drydock/internal/repo/nofollow"
)

// untouched reports whether the checkout is as its manifest says. A folder in
// which a file came and went still is: `git status` alone does that to .git.
func (c *Checkout) untouched(ctx context.Context, root nofollow.Dir) bool {
	if !c.manifest.exact || !root.StampsEveryWrite() {
		return false
	}
	expected := sync.OnceValue(c.manifest.pathsByFolder)
	return unchanged(ctx, root, c.manifest.entries, func(e *entry, now nofollow.Stat) bool {
		now.Size, now.Mtime, now.Ctime = e.stat.Size, e.stat.Mtime, e.stat.Ctime
		return now.IsDir() && now == e.stat && c.holdsOnly(root, e.Path, expected()[e.Path])
	})
}

// pathsByFolder returns the entries that each folder holds.
func (m *manifest) pathsByFolder() map[string][]string {
	folders := map[string][]string{}
	for _, e := range m.entries {
		folder := path.Dir(e.Path)
		folders[folder] = append(folders[folder], e.Path)
	}
	return folders
}

// holdsOnly reports whether a folder has nothing but the expected paths, and
// products that are older than the manifest. A newer one may be of another kind.
func (c *Checkout) holdsOnly(root nofollow.Dir, folder string, expected []string) bool {
	names, err := root.Names(folder)
	recorded := nofollow.StatPath(c.manifestPath()).Mtime
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		name = path.Join(folder, name)
		if _, found := slices.BinarySearch(expected, name); found {
			return false
		}
		_, isProduct := slices.BinarySearch(c.manifest.leftOut, name)
		stat, err := root.Lstat(name)
		return !isProduct || err != nil || stat.Ctime >= recorded
	})
}

package repo

import (
	"context"
	"path"
	"slices"
	"sync"

	"drydock/internal/repo/nofollow"
)

func (c *Checkout) survey(ctx context.Context, root nofollow.Dir) (*survey, error) {
	if !root.StampsEveryWrite() {
		c.manifest.exact = false
		return blindSurvey(c.manifest), nil
	}
	s, err := takeSurvey(ctx, root, c.manifest)
	s.stirProducts()
	return s, err
}

// untouched reports whether the checkout is as its manifest says. A folder in
// which a file came and went still is: `git status` alone does that to .git.
func (c *Checkout) untouched(root nofollow.Dir, s *survey) bool {
	for e, now := range s.changed {
		if now.Size, now.Mtime, now.Ctime = e.stat.Size, e.stat.Mtime, e.stat.Ctime; !now.IsDir() || now != e.stat {
			return false
		}
	}
	expected := sync.OnceValue(c.manifest.paths)
	for e := range s.changed {
		if !c.holdsOnly(root, e.Path, expected()) {
			return false
		}
	}
	return c.manifest.exact
}

func (m *manifest) paths() map[string]bool {
	paths := make(map[string]bool, len(m.entries))
	for i := range m.entries {
		paths[m.entries[i].Path] = true
	}
	return paths
}

// holdsOnly reports whether a folder has nothing but expected paths, and
// products that are older than the manifest. A newer one may be of another kind.
func (c *Checkout) holdsOnly(root nofollow.Dir, folder string, expected map[string]bool) bool {
	names, err := root.Names(folder)
	recorded := nofollow.StatPath(c.manifestPath()).Mtime
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		if name = path.Join(folder, name); expected[name] {
			return false
		}
		_, isProduct := slices.BinarySearch(c.manifest.leftOut, name)
		stat, err := root.Lstat(name)
		return !isProduct || err != nil || stat.Ctime >= recorded
	})
}

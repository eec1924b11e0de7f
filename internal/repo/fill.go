package repo

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// filler turns whatever is in a checkout's folder into one commit. It knows of
// nothing inside the folders that its survey passed over, but their rules.
type filler struct {
	*Checkout
	root   nofollow.Dir
	survey *survey
	files  map[string]object.Entry
	scopes *scopes
	// known has the files whose stat may stand for their content.
	known map[string]*entry
	// folders has the folders of the commit, and ways those on the way to a product.
	folders, ways map[string]bool
	products      map[string]bool
}

func (c *Checkout) fill(ctx context.Context, root nofollow.Dir, commit string, s *survey) (*manifest, error) {
	f := &filler{Checkout: c, root: root, survey: s, folders: map[string]bool{}, ways: map[string]bool{}, products: map[string]bool{}}
	m := &manifest{commit: commit, exact: true}
	placed, err := f.plan(ctx, m)
	if err != nil {
		return nil, err
	}
	if err := f.prune(".", false); err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(f.folders)) {
		if s.passed[folder] {
			continue
		}
		if err := c.mendFolder(root, folder); err != nil {
			return nil, err
		}
	}
	if err := inChunks(ctx, placed, 64, func(chunk []entry) error { return f.placeAll(ctx, chunk) }); err != nil {
		return nil, err
	}
	if m.leftOut, err = f.dropStaleProducts(ctx); err != nil {
		return nil, err
	}
	if err := f.dropStaleWays(m.leftOut); err != nil {
		return nil, err
	}
	gitPaths, err := f.writeGitFolder(ctx, m)
	if err != nil {
		return nil, err
	}
	m.outside = watchAlso(watchAlso(c.manifest.outside, m.outside), f.scopes.watched())
	maps.Copy(f.folders, f.ways)
	return m, f.watchAll(m, append(slices.AppendSeq(gitPaths, maps.Keys(f.folders)), "."))
}

// plan gives m the entries that carry over and those that are to be placed, and returns the latter.
func (f *filler) plan(ctx context.Context, m *manifest) ([]entry, error) {
	if f.stirChanges(m.commit); len(f.manifest.outside) == 0 && len(f.survey.calm) > 0 {
		if err := f.stirForNewSettings(ctx); err != nil {
			return nil, err
		}
	}
	listed, err := f.repo.listTree(m.commit, func(dir string) bool {
		f.folders[dir] = true
		if _, calm := f.survey.calm[dir]; !calm {
			return true
		}
		stat, _ := f.root.Lstat(dir)
		return !f.survey.passOver(dir, stat)
	})
	if err != nil {
		return nil, err
	}
	const roomForGit = 64
	if m.entries, f.known = f.survey.split(len(listed) + len(f.folders) + roomForGit); !f.root.StampsEveryWrite() {
		f.known = nil
	}
	f.files = byPath(listed)
	f.scopes = f.repo.scopesInTree(f.files)
	carried := len(m.entries)
	for i := range carried {
		if e := &m.entries[i]; e.Exists() && isRulesFile(e.Path) {
			f.files[e.Path] = e.Entry
		}
	}
	for _, file := range listed {
		m.entries = append(m.entries, entry{Entry: file})
	}
	slices.SortFunc(m.entries[carried:], byFolder)
	for _, product := range f.manifest.leftOut {
		markFolders(f.ways, product, true)
		f.products[product] = true
	}
	return m.entries[carried:], nil
}

// stirChanges keeps the survey from passing over a folder that is to change.
func (f *filler) stirChanges(commit string) {
	changes, err := f.repo.compare(f.manifest.commit, commit)
	if err != nil || slices.ContainsFunc(changes, changesRules) { // The last commit may have been pruned.
		clear(f.survey.calm)
	}
	for _, change := range changes {
		f.survey.stir(change.Path)
	}
}

// stirForNewSettings is for when the user's repository or settings may have
// changed, as they mostly have since an environment was sealed. It finds the
// files that are now converted differently, and the folders kept for submodules.
func (f *filler) stirForNewSettings(ctx context.Context) error {
	last, rules := f.manifest, map[string]object.Entry{}
	for i := range last.entries {
		if e := &last.entries[i]; e.Exists() && isRulesFile(e.Path) {
			rules[e.Path] = e.Entry
		}
	}
	scopes, committed := f.repo.scopesInTree(rules), last.folders()
	for prefix, run := range runsByFolder(last.entries) {
		in, err := scopes.of(ctx, path.Clean(prefix))
		if err != nil {
			return err
		}
		for i := range run {
			if e := &run[i]; e.stat.IsDir() && !committed[e.Path] ||
				e.Exists() && e.Mode != object.ModeLink && in.Conversion(e.Path[len(prefix):]).Key() != e.conversion {
				f.survey.stir(e.Path)
			}
		}
	}
	last.outside = scopes.watched()
	return nil
}

func byFolder(a, b entry) int {
	aDir, aName := path.Split(a.Path)
	bDir, bName := path.Split(b.Path)
	if aDir != bDir {
		return strings.Compare(aDir, bDir)
	}
	return strings.Compare(aName, bName)
}

func (f *filler) watchAll(m *manifest, paths []string) error {
	before := len(m.entries)
	for _, name := range paths {
		if liesBelow(name, f.survey.passed) {
			continue
		}
		stat, err := f.root.Lstat(name)
		if err != nil {
			return err
		}
		if stat.Exists() {
			m.entries = append(m.entries, watch(name, stat))
		}
	}
	slices.SortFunc(m.entries[before:], byFolder)
	return nil
}

// prune removes all that is neither in the commit nor a product to keep.
func (f *filler) prune(dir string, inProduct bool) error {
	names, err := f.root.Names(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		name = path.Join(dir, name)
		if _, wanted := f.files[name]; wanted || name == gitFolderName || f.survey.passed[name] {
			continue // place and writeGitFolder verify these.
		}
		product := inProduct || f.products[name]
		if product && !f.folders[name] {
			continue
		}
		stat, err := f.root.Lstat(name)
		if err != nil {
			return err
		}
		if !stat.IsDir() || !f.folders[name] && !f.ways[name] {
			err = f.root.RemoveAll(name)
		} else if err = f.mendFolder(f.root, name); err == nil {
			err = f.prune(name, product)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropStaleProducts removes what the new commit's rules no longer leave out,
// which the next harvest would take for a change. It returns the other products.
func (f *filler) dropStaleProducts(ctx context.Context) (kept []string, err error) {
	scopes := f.repo.scopesOnDisk(f.root)
	for _, product := range f.manifest.leftOut {
		stat, err := f.root.Lstat(product)
		if err != nil {
			return nil, err
		}
		if _, wanted := f.files[product]; wanted || !stat.Exists() {
			continue
		}
		leftOut, err := f.leftOut(ctx, scopes, product, stat.IsDir())
		switch {
		case err != nil:
		case leftOut:
			kept = append(kept, product)
		case f.folders[product]:
			clear(f.products)
			err = f.prune(product, false)
		default:
			err = f.root.RemoveAll(product)
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// dropStaleWays removes the folders that only led to products which are gone.
func (f *filler) dropStaleWays(products []string) error {
	needed := map[string]bool{}
	for _, product := range products {
		markFolders(needed, product, true)
	}
	for way := range f.ways {
		if !needed[way] && !f.folders[way] && !f.files[way].Exists() {
			if err := f.root.RemoveAll(way); err != nil {
				return err
			}
		}
	}
	f.ways = needed
	return nil
}

func (f *filler) leftOut(ctx context.Context, scopes *scopes, name string, isDir bool) (bool, error) {
	for ; name != "."; name, isDir = path.Dir(name), true {
		in, err := scopes.of(ctx, path.Dir(name))
		if err != nil {
			return false, err
		}
		if in.Ignores(path.Base(name), isDir) || isDir && !f.folders[name] && isDependencyFolder(f.root, name) {
			return true, nil
		}
	}
	return false, nil
}

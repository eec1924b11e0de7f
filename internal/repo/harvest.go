package repo

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// HarvestOptions say what a harvest takes.
type HarvestOptions struct {
	Message string
	// Keep, if set, takes only the changes to paths that it accepts, ignored or
	// not, outside new dependency folders. Otherwise every change is taken that
	// is neither ignored nor in such a folder. Calls to it never overlap.
	Keep func(path string) bool
}

// Harvest commits the changes in the checkout, where no sandbox may be running.
// It returns the checkout's own commit if there are none, and otherwise a child
// of it, which the checkout is at from then on. A new secret file is taken only
// if Write made it.
func (c *Checkout) Harvest(ctx context.Context, options HarvestOptions) (string, error) {
	root, err := c.open()
	if err != nil {
		return "", err
	}
	defer root.Close()
	last := c.manifest
	s, err := c.survey(ctx, root)
	if err != nil {
		return "", err
	}
	// Kept products are not watched, so they may hold what Keep wants or Write made.
	if len(c.written) == 0 && (options.Keep == nil || len(last.leftOut) == 0) && c.untouched(root, s) {
		return last.commit, nil
	}

	files, committed := last.files(), last.folders()
	w := &walker{root: root, scopes: c.repo.scopesOnDisk(root), keep: oneAtATime(options.Keep), inCheckout: true, committed: committed, survey: s}
	w.tracked = func(_ *scope, name string, isDir bool) bool {
		return c.written[name] || isDir && committed[name] || !isDir && files[name] != nil
	}
	if err := w.walk(ctx); err != nil {
		return "", err
	}
	m, err := c.commitFindings(ctx, w, options)
	if err != nil {
		return "", err
	}
	if err := c.record(m); err != nil {
		return "", err
	}
	clear(c.written)
	return m.commit, nil
}

func (c *Checkout) commitFindings(ctx context.Context, w *walker, options HarvestOptions) (*manifest, error) {
	carried, others, err := w.carryOver()
	if err != nil {
		return nil, err
	}
	batch := c.repo.objects.NewBatch()
	defer batch.Discard()
	if err := c.hashChosen(ctx, w, batch, others); err != nil {
		return nil, err
	}
	// A folder that was entered may hold what no commit takes. It gets no entry, so the next checkout enters it too.
	found := make([]entry, 0, len(w.entries))
	for _, e := range w.entries {
		if w.survey.passed[e.Path] {
			carried = append(carried, e)
		} else if e.Exists() {
			found = append(found, e)
		}
	}
	if options.Keep != nil {
		found = withRefusedUnchanged(found, others, options.Keep)
		slices.SortFunc(found, byFolder)
	}
	last, changes := c.manifest, differences(others, found)
	m := &manifest{leftOut: w.products, sharedDirs: last.sharedDirs, entries: append(carried, found...)}
	if !slices.ContainsFunc(changes, changesRules) {
		m.outside = last.outside
	}
	m.commit, err = c.repo.commitChanges(batch, last.commit, changes, last.commit, cmp.Or(options.Message, "Result"))
	return m, err
}

func oneAtATime(keep func(string) bool) func(string) bool {
	if keep == nil {
		return nil
	}
	var mu sync.Mutex
	return func(path string) bool {
		mu.Lock()
		defer mu.Unlock()
		return keep(path)
	}
}

func (c *Checkout) hashChosen(ctx context.Context, w *walker, batch *object.Batch, files map[string]*entry) error {
	h := &hasher{root: w.root, scopes: w.scopes, batch: batch}
	h.previous = func(file string, _ []byte) ([]byte, error) {
		if old := files[file]; old != nil {
			return c.repo.objects.Read("blob", old.ID)
		}
		return nil, nil
	}
	trustsStat := w.root.StampsEveryWrite()
	return inParallel(ctx, w.entries, func(e *entry) error {
		if e.Mode == 0 {
			return nil
		}
		// An untouched file keeps its blob even under new attributes, as in Git.
		if old := files[e.Path]; trustsStat && old != nil && old.stat == e.stat {
			*e = *old
			return nil
		}
		if err := makeFileReadable(w.root, e); err != nil {
			return err
		}
		if err := h.hash(ctx, e); err != nil {
			return err
		}
		if e.conversion != "" {
			e.conversion = unverified // Many files convert to this blob; a checkout needs the usual one.
		}
		return nil
	})
}

func makeFileReadable(root nofollow.Dir, e *entry) (err error) {
	if e.stat.Perm()&0o400 != 0 {
		return nil
	}
	if err = root.Chmod(e.Path, e.Mode&0o777); err == nil {
		e.stat, err = root.Lstat(e.Path)
	}
	return err
}

// withRefusedUnchanged joins the accepted files with the old version of all
// others. Where a file and a folder would then share a path, the old one stays.
func withRefusedUnchanged(accepted []entry, old map[string]*entry, keep func(string) bool) (entries []entry) {
	refused, folders := map[string]bool{}, map[string]bool{}
	for name, e := range old {
		if !keep(name) {
			refused[name] = true
			markFolders(folders, name, true)
			entries = append(entries, *e)
		}
	}
	for _, e := range accepted {
		if e.ID != "" && !folders[e.Path] && !liesBelow(e.Path, refused) {
			entries = append(entries, e)
		}
	}
	return entries
}

func liesBelow(file string, paths map[string]bool) bool {
	for i := range len(file) {
		if file[i] == '/' && paths[file[:i]] {
			return true
		}
	}
	return false
}

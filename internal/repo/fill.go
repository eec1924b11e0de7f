package repo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"drydock/internal/repo/gitrules"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// filler turns whatever is in a checkout's folder into one commit.
type filler struct {
	*Checkout
	root   nofollow.Dir
	files  map[string]object.Entry
	scopes *scopes
	known  map[string]*entry
	// folders has the folders of the commit, and ways those on the way to a product.
	folders, ways map[string]bool
	products      map[string]bool
}

func (c *Checkout) fill(ctx context.Context, root nofollow.Dir, commit string) (*manifest, error) {
	began := time.Now()
	listed, err := c.repo.listTree(commit, everyFolder)
	if err != nil {
		return nil, err
	}
	files := byPath(listed)
	f := &filler{
		Checkout: c, root: root, files: files, scopes: c.repo.scopesInTree(files), known: c.known(root),
		folders: map[string]bool{}, ways: map[string]bool{}, products: map[string]bool{},
	}
	m := &manifest{commit: commit, exact: true, entries: make([]entry, 0, 2*len(listed))}
	for _, file := range listed {
		markFolders(f.folders, file.Path, true)
		m.entries = append(m.entries, entry{Entry: file})
	}
	for _, product := range c.manifest.leftOut {
		markFolders(f.ways, product, true)
		f.products[product] = true
	}
	if err := f.prune(".", false); err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(f.folders)) {
		if err := c.mendFolder(root, folder); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(m.entries, byFolder)
	if err := statAll(ctx, root, m.entries, func(e *entry, now nofollow.Stat) error { e.stat = now; return nil }); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, m.entries, func(e *entry) error { return f.place(ctx, e) }); err != nil {
		return nil, err
	}
	if m.leftOut, err = f.dropStaleProducts(ctx); err != nil {
		return nil, err
	}
	gitPaths, err := f.writeGitFolder(ctx, m, began)
	if err != nil {
		return nil, err
	}
	m.outside = append(m.outside, f.scopes.watched()...)
	maps.Copy(f.folders, f.ways)
	return m, f.watchAll(m, append(slices.AppendSeq(gitPaths, maps.Keys(f.folders)), "."))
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
	for _, name := range paths {
		stat, err := f.root.Lstat(name)
		if err != nil {
			return err
		}
		if stat.Exists() {
			m.entries = append(m.entries, watch(name, stat))
		}
	}
	slices.SortFunc(m.entries, byFolder)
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
		if _, wanted := f.files[name]; wanted || name == gitFolderName {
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

// place makes one file of the commit, given its present stat. One that is right already keeps its times.
func (f *filler) place(ctx context.Context, e *entry) error {
	conversion, err := f.scopes.conversion(ctx, e.Path, e.Mode)
	if err != nil {
		return err
	}
	e.conversion = conversion.Key()
	if f.looksRight(e) {
		if old := f.known[e.Path]; old != nil && *old == *e {
			return nil
		}
		if same, err := f.hasContent(e, conversion); same || err != nil {
			return err
		}
	}
	if e.stat.Exists() {
		if err := f.root.RemoveAll(e.Path); err != nil {
			return err
		}
	}
	err = f.repo.withWorkingForm(e.Entry, conversion, func(content io.Reader) error {
		return f.create(f.root, e.Path, e.Mode, content)
	})
	if err == nil {
		e.stat, err = f.root.Lstat(e.Path)
	}
	return err
}

func (f *filler) looksRight(e *entry) bool {
	if e.stat.Links != 1 || !f.owns(e.stat) {
		return false
	}
	return e.stat.Mode == e.Mode || e.stat.IsLink() && e.Mode == object.ModeLink
}

// hasContent compares a file that the manifest cannot vouch for.
func (f *filler) hasContent(e *entry, conversion gitrules.Conversion) (same bool, err error) {
	if e.Mode == object.ModeLink {
		target, err := f.root.Readlink(e.Path)
		return f.repo.objects.Format.ID("blob", []byte(target)) == e.ID, err
	}
	file, _, err := f.root.OpenFile(e.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	err = f.repo.withWorkingForm(e.Entry, conversion, func(content io.Reader) error {
		want, got := f.repo.objects.Format.NewHash(), f.repo.objects.Format.NewHash()
		size, err := io.Copy(want, content)
		if err == nil && size == e.stat.Size {
			_, err = io.Copy(got, file)
			same = bytes.Equal(want.Sum(nil), got.Sum(nil))
		}
		return err
	})
	return same, err
}

// withWorkingForm passes on a blob as the working tree has it, as a stream if
// it needs no conversion.
func (r *Repo) withWorkingForm(file object.Entry, conversion gitrules.Conversion, use func(io.Reader) error) error {
	blob, err := r.objects.Open("blob", file.ID)
	if err != nil {
		return err
	}
	defer blob.Close()
	if conversion.Spares(blob.Head()) {
		return use(blob)
	}
	stored, err := io.ReadAll(blob)
	if err != nil {
		return err
	}
	return use(bytes.NewReader(conversion.ToWorking(stored, file.ID)))
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// create makes a file or link of a checkout, from a mode of Git's.
func (c *Checkout) create(root nofollow.Dir, name string, mode uint32, content io.Reader) error {
	if mode == object.ModeLink {
		target, err := io.ReadAll(content)
		if err == nil {
			err = root.Symlink(string(target), name)
		}
		if err != nil {
			return err
		}
		return c.own(root, name)
	}
	file, err := root.Create(name, 0o600)
	if err != nil {
		return err
	}
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer[:])
	copyBuffers.Put(buffer)
	if err := errors.Join(err, file.Chmod(fs.FileMode(mode).Perm()), file.Close()); err != nil {
		return err
	}
	return c.own(root, name)
}

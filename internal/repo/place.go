package repo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"sync"

	"drydock/internal/repo/gitrules"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// placeAll opens a folder only once for the files that are side by side in it.
func (f *filler) placeAll(ctx context.Context, entries []entry) error {
	for prefix, run := range runsByFolder(entries) {
		dir, err := f.root.Sub(path.Clean(prefix))
		if err != nil {
			return err
		}
		for i := 0; i < len(run) && err == nil; i++ {
			err = f.place(ctx, dir, run[i].Path[len(prefix):], &run[i])
		}
		if dir.Close(); err != nil {
			return err
		}
	}
	return nil
}

// place makes one file of the commit, which is called name in dir. One that is right already keeps its times.
func (f *filler) place(ctx context.Context, dir nofollow.Dir, name string, e *entry) error {
	conversion, err := f.scopes.conversion(ctx, e.Path, e.Mode)
	if err != nil {
		return err
	}
	e.conversion = conversion.Key()
	if e.stat, err = dir.Lstat(name); err != nil {
		return err
	}
	if f.looksRight(e) {
		if old := f.known[e.Path]; old != nil && *old == *e {
			return nil
		}
		if same, err := f.hasContent(e, conversion); same || err != nil {
			return err
		}
	}
	if e.stat.Exists() {
		if err := dir.RemoveAll(name); err != nil {
			return err
		}
	}
	err = f.repo.withWorkingForm(e.Entry, conversion, func(content io.Reader) error {
		return f.create(dir, name, e.Mode, content)
	})
	if err == nil {
		e.stat, err = dir.Lstat(name)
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

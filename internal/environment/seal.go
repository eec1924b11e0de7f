package environment

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"drydock/internal/repo"
	"drydock/internal/repo/nofollow"
)

func (s Store) sealedDir(key string) string { return filepath.Join(s.dir(), "sealed-"+key) }

// Seal keeps a copy of the slot under key, unless another slot's is there already.
// No sandbox may be running in it, and nothing that a worker wrote may have run
// in it. If Seal fails, the slot is still usable and nothing is kept.
func (s *Slot) Seal(key string) error {
	dir := s.store.sealedDir(key)
	release, err := await(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer release()
	if _, err := readIndex(dir); err == nil {
		return nil // Replacing it would have every slot copy everything again.
	}
	if err := s.sealInto(dir); err != nil {
		return errors.Join(err, remove(dir))
	}
	return nil
}

func (s *Slot) sealInto(dir string) error {
	source, err := nofollow.Open(s.content())
	if err != nil {
		return err
	}
	defer source.Close()
	view, size, err := list(source)
	if err != nil {
		return err
	}
	if 2*size > s.store.CapBytes { // the slot and its copy both count
		return fmt.Errorf("it needs %d MB, over the cap that environments_gb sets in the config", 2*size>>20)
	}
	content := filepath.Join(dir, contentName)
	if err := errors.Join(remove(dir), os.MkdirAll(content, 0o700), writeSize(dir, size)); err != nil {
		return err
	}
	target, err := nofollow.Open(content)
	if err != nil {
		return err
	}
	defer target.Close()
	sealed := index{seal: view.seal, paths: view.paths, stamps: make([]stamp, len(view.paths))}
	all := make([]int, len(view.paths))
	for i := range all {
		all[i] = i
	}
	if err := view.copyFrom(source, target, all[1:], sealed.stamps); err != nil {
		return err
	}
	if err := view.stampFolders(target, all, sealed.stamps); err != nil {
		return err
	}
	view.carryManifest(s.content(), content, view.positions(), sealed.stamps).Save()
	// The index comes last: without one, a half-written environment does not exist.
	return errors.Join(sealed.write(dir), index{seal: view.seal, stamps: view.stamps}.write(s.dir))
}

// list makes a new index of a slot's content, and opens up what a sandbox locked.
func list(root nofollow.Dir) (x index, size int64, err error) {
	top, err := root.Lstat(".")
	x = index{seal: rand.Text(), paths: []string{"."}, stamps: []stamp{top}}
	for i := 0; i < len(x.paths) && err == nil; i++ {
		if size += x.stamps[i].Size; x.stamps[i].IsDir() {
			err = x.addFolder(root, i)
		}
	}
	return x, size, err
}

func (x *index) addFolder(root nofollow.Dir, position int) error {
	folder := x.paths[position]
	dir, err := root.Sub(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Names(".")
	if err != nil {
		return err
	}
	for _, name := range names {
		found, err := dir.Lstat(name)
		if needed := ownerAccess(found); err == nil && found.Perm()&needed != needed {
			if err = dir.Chmod(name, found.Perm()|needed); err == nil {
				found, err = dir.Lstat(name)
			}
		}
		switch name = path.Join(folder, name); {
		case err != nil:
			return err
		case name != manifestName && (found.IsDir() || found.IsRegular() || found.IsLink()):
			x.paths, x.stamps = append(x.paths, name), append(x.stamps, found)
		default:
			x.stamps[position].Size = -1 // The stamp must not vouch for a folder with more than is listed.
		}
	}
	return nil
}

// manifestName is not copied as a file: each copy of a checkout needs its own.
const manifestName = treeName + repo.ManifestSuffix

func ownerAccess(found stamp) uint32 {
	switch {
	case found.IsDir():
		return 0o700
	case found.IsRegular():
		return 0o400
	}
	return 0
}

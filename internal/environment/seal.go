package environment

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"drydock/internal/lockfile"
	"drydock/internal/repo"
)

func (s Store) sealedDir(key string) string { return filepath.Join(s.dir(), "sealed-"+key) }

// Seal keeps a copy of the slot under key. No sandbox may be running in it, and
// nothing that a worker wrote may have run in it. If Seal fails, the slot is
// still usable and nothing is kept.
func (s *Slot) Seal(key string) error {
	dir := s.store.sealedDir(key)
	lock, err := lockfile.Try(dir + lockSuffix)
	if errors.Is(err, lockfile.ErrHeld) {
		return nil // another run is sealing the same environment
	}
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := s.sealInto(dir); err != nil {
		return errors.Join(err, repo.RemoveTree(dir))
	}
	return nil
}

func (s *Slot) sealInto(dir string) error {
	view := index{Seal: rand.Text()}
	var size int64
	if err := walk(s.content(), "", func(path string, found stamp) (bool, error) {
		if found.Mode&fs.ModeIrregular == 0 {
			view.Paths, view.Stamps, size = append(view.Paths, path), append(view.Stamps, found), size+found.Size
		}
		return true, nil
	}); err != nil {
		return err
	}
	if 2*size > s.store.CapBytes { // the slot and its copy both count
		return fmt.Errorf("it needs %d MB, over the cap that environments_gb sets in the config", 2*size>>20)
	}
	content := filepath.Join(dir, contentName)
	if err := errors.Join(repo.RemoveTree(dir), os.MkdirAll(content, 0o700), writeSize(dir, size)); err != nil {
		return err
	}
	sealed := index{Seal: view.Seal, Paths: view.Paths, Stamps: make([]stamp, len(view.Paths))}
	for i, path := range view.Paths {
		var err error
		if sealed.Stamps[i], err = copyEntry(filepath.Join(s.content(), path), filepath.Join(content, path), view.Stamps[i]); err != nil {
			return err
		}
	}
	// The index comes last: without one, a half-written environment does not exist.
	return errors.Join(sealed.write(dir), view.write(s.dir))
}

// Restore makes the slot equal to the environment sealed under key, copying
// only what differs. If there is none it reports false and empties the slot; a
// damaged one is also discarded, and damage says what was wrong with it.
func (s *Slot) Restore(key string) (restored bool, damage, err error) {
	dir := s.store.sealedDir(key)
	sealed, damage := readIndex(dir)
	if errors.Is(damage, fs.ErrNotExist) {
		return false, nil, s.Wipe()
	}
	if damage == nil {
		damage = s.restoreFrom(dir, sealed)
	}
	if damage != nil {
		discard(dir)
		return false, damage, s.Wipe()
	}
	now := time.Now()
	return true, nil, os.Chtimes(dir, now, now)
}

func (s *Slot) restoreFrom(dir string, sealed index) error {
	view, err := readIndex(s.dir)
	if err != nil || view.Seal != sealed.Seal || !stampsShowAllWrites(s.dir) {
		view = index{Seal: sealed.Seal, Paths: sealed.Paths, Stamps: make([]stamp, len(sealed.Paths))}
	}
	position := make(map[string]int, len(sealed.Paths))
	for i, path := range sealed.Paths {
		position[path] = i
	}
	intact := make([]bool, len(sealed.Paths))
	if err := walk(s.content(), "", func(path string, found stamp) (bool, error) {
		i, known := position[path]
		// A folder's times move with its content, which is judged by itself.
		if known && (found == view.Stamps[i] || found.Mode.IsDir() && found.Mode == sealed.Stamps[i].Mode) {
			intact[i] = true
			return true, nil
		}
		return false, repo.RemoveTree(filepath.Join(s.content(), path))
	}); err != nil {
		return err
	}
	for i, path := range sealed.Paths {
		if intact[i] {
			continue
		}
		source := filepath.Join(dir, contentName, path)
		if found, err := stampOf(source); err != nil || !found.Mode.IsDir() && found != sealed.Stamps[i] {
			return fmt.Errorf("%w at %s", errDamaged, path)
		}
		if view.Stamps[i], err = copyEntry(source, filepath.Join(s.content(), path), sealed.Stamps[i]); err != nil {
			return err
		}
	}
	return view.write(s.dir)
}

// stampsShowAllWrites is false on tmpfs, where a write through a memory map
// leaves the change time as it was.
func stampsShowAllWrites(dir string) bool {
	const tmpfsMagic = 0x01021994
	var info unix.Statfs_t
	return unix.Statfs(dir, &info) == nil && info.Type != tmpfsMagic
}

// copyEntry copies one file, link or empty folder with its mode, owner and
// modification time, which incremental builds go by.
func copyEntry(source, target string, like stamp) (stamp, error) {
	var err error
	switch {
	case like.Mode.IsDir():
		err = errors.Join(os.Mkdir(target, 0o700), os.Chmod(target, like.Mode))
	case like.Mode.IsRegular():
		err = copyFile(source, target, like.Mode)
	default:
		var link string
		if link, err = os.Readlink(source); err == nil {
			err = os.Symlink(link, target)
		}
	}
	if err == nil && os.Geteuid() == 0 {
		err = os.Lchown(target, int(like.UID), int(like.GID))
	}
	if err == nil {
		mtime := unix.NsecToTimespec(like.Mtime)
		err = unix.UtimesNanoAt(unix.AT_FDCWD, target, []unix.Timespec{mtime, mtime}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return stamp{}, err
	}
	return stampOf(target)
}

func copyFile(source, target string, mode fs.FileMode) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from) // copy_file_range, which shares blocks where the file system can
	return errors.Join(err, to.Chmod(mode), to.Close())
}

package environment

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"drydock/internal/repo/nofollow"
)

// Restore makes the slot equal to the environment sealed under key, copying
// only what differs. If there is none it reports false and empties the slot; a
// damaged one is also discarded, and damage says what was wrong with it.
// It waits for a Seal that is under way.
func (s *Slot) Restore(key string) (restored bool, damage, err error) {
	s.copied = nil
	dir := s.store.sealedDir(key)
	release, err := await(dir, syscall.LOCK_SH)
	if err != nil {
		return false, nil, err
	}
	sealed, damage := readIndex(dir)
	missing := errors.Is(damage, fs.ErrNotExist)
	if damage == nil {
		damage = s.restoreFrom(dir, sealed)
	}
	if damage == nil {
		defer release()
		return true, nil, os.Chtimes(dir, time.Now(), time.Now())
	}
	_ = os.Remove(filepath.Join(dir, indexName)) // Under the lock, it cannot be a newer one's.
	release()
	if discardUnsealed(dir); missing {
		damage = nil
	}
	return false, damage, s.Wipe()
}

// restorer turns whatever is in a slot into a sealed environment.
type restorer struct {
	sealed   index
	position map[string]int
	root     nofollow.Dir
	// copies has the stamps that the slot's files had when they were last right.
	copies []stamp
	// missing and touched have the positions of what is to be copied, and of the folders that change.
	missing, touched []int
}

func (s *Slot) restoreFrom(dir string, sealed index) error {
	source, err := nofollow.Open(filepath.Join(dir, contentName))
	if err != nil {
		return errDamaged
	}
	defer source.Close()
	r := &restorer{sealed: sealed, position: sealed.positions()}
	if r.root, err = nofollow.Open(s.content()); err != nil {
		return err
	}
	defer r.root.Close()
	view, err := readIndex(s.dir)
	if r.copies = view.stamps; err != nil || view.seal != sealed.seal || !r.root.StampsEveryWrite() {
		r.copies = make([]stamp, len(sealed.paths))
	}
	if err := r.removeWhatDiffers(); err != nil {
		return err
	}
	if err := sealed.copyFrom(source, r.root, r.missing, r.copies); err != nil {
		return err
	}
	if err := sealed.stampFolders(r.root, append(r.touched, r.missing...), r.copies); err != nil {
		return err
	}
	// The index's wait for the clock covers the manifest's stamps too.
	if err := (index{seal: sealed.seal, stamps: r.copies}).write(s.dir); err != nil {
		return err
	}
	s.copied = sealed.carryManifest(filepath.Join(dir, contentName), s.content(), r.position, r.copies)
	return nil
}

// stampAll gives the zero stamp for what cannot be seen. It may follow a link
// that stands in a folder's place, so a stamp counts only if its folders do.
func (r *restorer) stampAll() []stamp {
	found := make([]stamp, len(r.copies))
	_ = inFolders(r.sealed.paths, func(folder string, from, to int) error {
		if dir, err := r.root.Peek(folder); err == nil {
			defer dir.Close()
			for i := from; i < to; i++ {
				found[i], _ = dir.Lstat(path.Base(r.sealed.paths[i]))
			}
		}
		return nil
	})
	return found
}

// removeWhatDiffers lists only the folders whose stamp has changed, as it does when a name comes or goes.
func (r *restorer) removeWhatDiffers() error {
	found, gone := r.stampAll(), map[string]bool{}
	for i, name := range r.sealed.paths {
		want, folder := r.sealed.stamps[i], folderOf(name)
		var err error
		switch {
		case gone[folder]:
			gone[name], r.missing = true, append(r.missing, i)
		case found[i].Exists() && found[i] == r.copies[i]:
		case i == 0 || want.IsDir() && found[i].Mode == want.Mode && found[i].UID == want.UID:
			r.touched, err = append(r.touched, i), r.removeStrangers(name)
		default:
			gone[name], r.missing = true, append(r.missing, i)
			r.touched, err = append(r.touched, r.position[folder]), r.root.RemoveAll(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *restorer) removeStrangers(folder string) error {
	names, err := r.root.Names(folder)
	for i := 0; i < len(names) && err == nil; i++ {
		name := path.Join(folder, names[i])
		if _, known := r.position[name]; !known {
			err = r.root.RemoveAll(name)
		}
	}
	return err
}

// folderOf is path.Dir for a path that is clean already.
func folderOf(name string) string {
	if prefix, _ := path.Split(name); prefix != "" {
		return prefix[:len(prefix)-1]
	}
	return "."
}

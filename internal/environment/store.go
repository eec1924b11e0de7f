// Package environment keeps the folders that sandboxes work in, and the
// installed packages and build caches that set-up left there.
//
// A slot is one sandbox's checkout and home. A sealed environment is a copy of
// a slot that no sandbox can reach; restoring it undoes whatever ran since.
package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"drydock/internal/lockfile"
	"drydock/internal/repo"
	"drydock/internal/repo/nofollow"
)

// Store holds one project's slots and sealed environments.
type Store struct {
	// Root is shared by all projects, and so is the cap on its size.
	Root     string
	Project  string
	CapBytes int64
}

func (s Store) dir() string { return filepath.Join(s.Root, s.Project) }

// Slot is a checkout and a home that one sandbox at a time may use.
type Slot struct {
	store    Store
	dir      string
	lock     *lockfile.Lock
	acquired time.Time
	// copied is what Restore saw of the checkout, until its folder is handed out.
	copied *repo.Copied
}

// Acquire takes the first free slot of a kind, with whatever its last use left.
func (s Store) Acquire(kind string) (*Slot, error) {
	if err := os.MkdirAll(s.dir(), 0o700); err != nil {
		return nil, err
	}
	for n := 0; ; n++ {
		dir := filepath.Join(s.dir(), fmt.Sprintf("%s-%d", kind, n))
		lock, err := lockfile.Try(dir + lockSuffix)
		if errors.Is(err, lockfile.ErrHeld) {
			continue
		}
		if err != nil {
			return nil, err
		}
		slot := &Slot{store: s, dir: dir, lock: lock, acquired: time.Now()}
		if err := os.MkdirAll(slot.Home(), 0o700); err != nil {
			lock.Release()
			return nil, err
		}
		return slot, nil
	}
}

// Tree is the folder for the checkout.
func (s *Slot) Tree() string {
	s.copied.Save() // Whoever has the path may write there, so Checkout must look again.
	return s.tree()
}

func (s *Slot) tree() string { return filepath.Join(s.content(), treeName) }

// Checkout makes Tree equal to a commit. Straight after Restore it is quicker
// than the repository's own Checkout, since every file has just been looked at.
func (s *Slot) Checkout(ctx context.Context, r *repo.Repo, commit string, options repo.CheckoutOptions) (*repo.Checkout, error) {
	options.Copied = s.copied
	return r.Checkout(ctx, s.tree(), commit, options)
}

// Home is the folder for the sandbox's home.
func (s *Slot) Home() string { return filepath.Join(s.content(), "home") }

func (s *Slot) content() string { return filepath.Join(s.dir, contentName) }

// Wipe empties the slot.
func (s *Slot) Wipe() error {
	s.copied = nil
	// The records go first, so that a crash cannot leave them vouching for half a slot.
	for _, name := range []string{indexName, notePath, contentName} {
		if err := repo.RemoveTree(filepath.Join(s.dir, name)); err != nil {
			return err
		}
	}
	return os.MkdirAll(s.Home(), 0o700)
}

// WipeHome empties the home and drops the note. It leaves the checkout where reuse can verify it.
func (s *Slot) WipeHome() error {
	if !stampsShowAllWrites(s.dir) {
		return s.Wipe()
	}
	if err := errors.Join(repo.RemoveTree(filepath.Join(s.dir, notePath)), repo.RemoveTree(s.Home())); err != nil {
		return err
	}
	return os.Mkdir(s.Home(), 0o700)
}

func stampsShowAllWrites(path string) bool {
	dir, err := nofollow.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	return dir.StampsEveryWrite()
}

// Note is the text that SetNote last stored with the slot, out of a sandbox's reach.
func (s *Slot) Note() string {
	note, _ := os.ReadFile(filepath.Join(s.dir, notePath))
	return string(note)
}

// SetNote stores a text with the slot's content. It is sealed, restored and wiped with it.
func (s *Slot) SetNote(note string) error {
	return os.WriteFile(filepath.Join(s.dir, notePath), []byte(note), 0o600)
}

// Release frees the slot, and keeps the store under its cap.
func (s *Slot) Release() {
	s.copied.Save()
	grown := markUsed(s.dir, time.Since(s.acquired))
	s.lock.Release()
	if grown {
		s.store.trim()
	}
}

// The entries of a slot's or a sealed environment's folder.
const (
	contentName = "content"
	treeName    = "tree"
	indexName   = "index"
	notePath    = contentName + "/note"
	sizeName    = "size"
	lockSuffix  = ".lock"
)

// Package lockfile gives locks between processes that die with their holder.
package lockfile

import (
	"errors"
	"os"
	"syscall"
)

// ErrHeld reports that another holder has the lock.
var ErrHeld = errors.New("the lock is held")

// Lock is a held lock.
type Lock struct{ file *os.File }

// Try takes the lock at path, or returns ErrHeld at once.
func Try(path string) (*Lock, error) {
	for {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		if err := flock(file, syscall.LOCK_EX); err != nil {
			file.Close()
			return nil, err
		}
		// The last holder may have removed the file between our open and lock.
		opened, openedErr := file.Stat()
		named, namedErr := os.Stat(path)
		if openedErr == nil && namedErr == nil && os.SameFile(opened, named) {
			return &Lock{file}, nil
		}
		file.Close()
	}
}

// Held reports whether anyone holds the lock at path.
func Held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(flock(file, syscall.LOCK_SH), ErrHeld)
}

// Release gives the lock up and removes its file.
func (l *Lock) Release() {
	os.Remove(l.file.Name())
	l.file.Close()
}

func flock(file *os.File, how int) error {
	err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

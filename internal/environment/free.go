package environment

import (
	"errors"

	"drydock/internal/lockfile"
	"drydock/internal/repo"
)

// Free removes every slot and sealed environment under Root that no live
// process holds, and returns their size. With dryRun it only measures them.
func (s Store) Free(dryRun bool) (bytes int64, err error) {
	for _, project := range subfolders(s.Root) {
		for _, dir := range subfolders(project) {
			size, failed := freeUnlessHeld(dir, dryRun)
			bytes, err = bytes+size, errors.Join(err, failed)
		}
	}
	return bytes, err
}

func freeUnlessHeld(dir string, dryRun bool) (int64, error) {
	lock, err := lockfile.Try(dir + lockSuffix)
	if errors.Is(err, lockfile.ErrHeld) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer lock.Release()
	size := repo.TreeBytes(dir)
	if dryRun {
		return size, nil
	}
	if err := remove(dir); err != nil {
		return 0, err
	}
	return size, nil
}

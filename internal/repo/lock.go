package repo

import (
	"context"
	"errors"
	"time"

	"drydock/internal/lockfile"
)

// lock waits for one of the store's locks.
func (r *Repo) lock(ctx context.Context, name string) (*lockfile.Lock, error) {
	for ctx.Err() == nil {
		if lock, err := lockfile.Try(r.path(name + ".lock")); !errors.Is(err, lockfile.ErrHeld) {
			return lock, err
		}
		time.Sleep(2 * time.Millisecond) // A wait in the kernel could not be cancelled.
	}
	return nil, ctx.Err()
}

// lockProject returns once no apply or undo is under way or half done.
func (r *Repo) lockProject(ctx context.Context) (*lockfile.Lock, error) {
	lock, err := r.lock(ctx, "project")
	if err != nil {
		return nil, err
	}
	if err := r.recoverJournal(ctx); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

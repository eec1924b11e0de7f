package repo

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	shared    = unix.LOCK_SH
	exclusive = unix.LOCK_EX
)

// lock takes a lock that dies with the process.
func (r *Repo) lock(ctx context.Context, name string, how int) (unlock func(), err error) {
	f, err := os.OpenFile(r.path(name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for err = ctx.Err(); err == nil; err = ctx.Err() {
		if err = unix.Flock(int(f.Fd()), how|unix.LOCK_NB); err == nil {
			return func() { f.Close() }, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		time.Sleep(5 * time.Millisecond) // A waiting flock could not be cancelled.
	}
	f.Close()
	return nil, err
}

// lockProject returns once no apply or undo is under way or half done.
func (r *Repo) lockProject(ctx context.Context, how int) (unlock func(), err error) {
	if unlock, err = r.lock(ctx, "project", how); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(r.path(journalFile)); errors.Is(err, os.ErrNotExist) {
		return unlock, nil
	}
	if how == shared {
		unlock()
		return r.lockProject(ctx, exclusive)
	}
	if err := r.recoverJournal(ctx); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

package repo

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"drydock/internal/fault"
)

// announce takes the lock that every open Repo shares. It waits for a Prune.
func (r *Repo) announce(ctx context.Context) (err error) {
	if r.presence, err = os.OpenFile(r.path("presence"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	return r.share(ctx)
}

func (r *Repo) share(ctx context.Context) error {
	for {
		if err := r.flock(syscall.LOCK_SH); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond) // A wait in the kernel could not be cancelled.
	}
}

func (r *Repo) flock(how int) error {
	return os.NewSyscallError("flock", syscall.Flock(int(r.presence.Fd()), how|syscall.LOCK_NB))
}

// Monopolize makes every other Open of the repository wait until Close. It fails
// with `repository_busy` if another Repo is open, in this process or any other.
// Call it before deciding what Prune keeps, so that no run can slip in between.
func (r *Repo) Monopolize(ctx context.Context) error {
	err := r.flock(syscall.LOCK_EX)
	if r.alone = err == nil; r.alone {
		return nil
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = fault.New("repository_busy", "another Drydock command is at work on %s", r.project).WithFix("Try again when it has ended.")
	}
	if lost := r.share(ctx); lost != nil { // A failed attempt drops the shared lock.
		return lost
	}
	return err
}

// Close ends the use of r, and so lets another Repo prune. The end of the process does too.
func (r *Repo) Close() {
	_ = r.flock(syscall.LOCK_UN) // A child that is just starting may share the descriptor.
	_ = r.presence.Close()
}

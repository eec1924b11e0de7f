package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drydock/internal/repo/nofollow"
)

// cacheKey names what cached decisions depend on besides files. The program is
// part of it, since another version may judge secret files differently.
func (r *Repo) cacheKey() string {
	program, _ := os.Executable()
	return fmt.Sprint(r.project, userConfigEnv(), nofollow.StatPath(program))
}

func outsideUnchanged(watched []entry) bool {
	return !slices.ContainsFunc(watched, func(e entry) bool { return nofollow.StatPath(e.Path) != e.stat })
}

// watchAlso adds the entries that are not watched just so already.
func watchAlso(watched, more []entry) []entry {
	watched = slices.Clone(watched)
	for _, e := range more {
		if !slices.Contains(watched, e) {
			watched = append(watched, e)
		}
	}
	return watched
}

// inChunks works through items on all processors, and stops at the first error.
func inChunks[T any](ctx context.Context, items []T, size int, do func([]T) error) error {
	if len(items) <= size {
		return errors.Join(ctx.Err(), do(items))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for chunk := range slices.Chunk(items, size) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(chunk)
		})
	}
	return group.Wait()
}

// inParallel is inChunks for work that takes long for each item.
func inParallel[T any](ctx context.Context, items []T, do func(*T) error) error {
	return inChunks(ctx, items, 8, func(chunk []T) error {
		for i := range chunk {
			if err := do(&chunk[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// clockTick is more than the longest step of a fine file system clock.
const clockTick = 25 * time.Millisecond

// distrust makes the entry differ from every file, so that it is read again.
func (e *entry) distrust() { e.stat.Size = -1 }

func (e *entry) distrusted() bool { return e.stat.Size < 0 }

// distrustRecent marks entries that changed so shortly before a read began that
// one more change could have left their times as they are.
func distrustRecent(entries []entry, began time.Time) {
	for i := range entries {
		stat, tick := entries[i].stat, clockTick
		if stat.Ctime%int64(time.Second) == 0 {
			tick += 2 * time.Second // The file system may count whole seconds, or pairs.
		}
		if stat.Ctime >= began.Add(-tick).UnixNano() {
			entries[i].distrust()
		}
	}
}

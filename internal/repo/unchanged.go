package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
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

var errChanged = errors.New("changed")

// excuser says whether an entry whose stat has changed may still pass.
type excuser func(e *entry, now nofollow.Stat) bool

func noExcuse(*entry, nofollow.Stat) bool { return false }

// unchanged reports whether every entry is as it was. It lists no folder, since
// a name that comes or goes changes the folder's own stat.
func unchanged(ctx context.Context, root nofollow.Dir, entries []entry, excused excuser) bool {
	return len(entries) > 0 && statAll(ctx, root, entries, func(e *entry, now nofollow.Stat) error {
		if now != e.stat && !excused(e, now) {
			return errChanged
		}
		return nil
	}) == nil
}

// statAll passes on each entry's present stat. It opens a folder only once for
// entries that are side by side.
func statAll(ctx context.Context, root nofollow.Dir, entries []entry, use func(*entry, nofollow.Stat) error) error {
	return inChunks(ctx, entries, 512, func(chunk []entry) error {
		for len(chunk) > 0 {
			count, err := statFolder(root, chunk, use)
			if err != nil {
				return err
			}
			chunk = chunk[count:]
		}
		return nil
	})
}

// statFolder takes the leading entries that share a folder, and counts them.
func statFolder(root nofollow.Dir, entries []entry, use func(*entry, nofollow.Stat) error) (int, error) {
	prefix, _ := path.Split(entries[0].Path)
	dir, err := root.Peek(prefix + ".")
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	for i := range entries {
		name, inside := strings.CutPrefix(entries[i].Path, prefix)
		if !inside || strings.Contains(name, "/") {
			return i, nil
		}
		stat, err := dir.Lstat(name)
		if err == nil {
			err = use(&entries[i], stat)
		}
		if err != nil {
			return 0, err
		}
	}
	return len(entries), nil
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

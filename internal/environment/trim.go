package environment

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"drydock/internal/lockfile"
	"drydock/internal/repo"
)

// Measuring walks every file, so it is done only when it costs little beside
// the work that filled the folder.
const (
	neverMeasuredAfter = 200 * time.Millisecond
	measureAgainAfter  = 5 * time.Second
	measurementLasts   = 10 * time.Minute
)

// markUsed notes that dir was just in use for so long, and reports whether its
// size was measured anew.
func markUsed(dir string, used time.Duration) bool {
	now := time.Now()
	_ = os.Chtimes(dir, now, now)
	last, err := os.Stat(filepath.Join(dir, sizeName))
	if used < neverMeasuredAfter || err == nil && used < measureAgainAfter && now.Sub(last.ModTime()) < measurementLasts {
		return false
	}
	var size int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return writeSize(dir, size) == nil
}

func writeSize(dir string, size int64) error {
	return os.WriteFile(filepath.Join(dir, sizeName), strconv.AppendInt(nil, size, 10), 0o600)
}

type usage struct {
	dir  string
	size int64
	used time.Time
}

// trim removes what was used longest ago until the store fits its cap. It is
// best effort: whatever it misses, the next trim sees again.
func (s Store) trim() {
	var all []usage
	var total int64
	for _, project := range subfolders(s.Root) {
		for _, dir := range subfolders(project) {
			info, err := os.Stat(dir)
			if err != nil {
				continue
			}
			recorded, _ := os.ReadFile(filepath.Join(dir, sizeName))
			size, _ := strconv.ParseInt(string(recorded), 10, 64)
			all, total = append(all, usage{dir, size, info.ModTime()}), total+size
		}
	}
	slices.SortFunc(all, func(a, b usage) int { return a.used.Compare(b.used) })
	for _, oldest := range all {
		if total > s.CapBytes && discard(oldest.dir) {
			total -= oldest.size
		}
	}
}

func subfolders(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var found []string
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

// discard removes a slot or sealed environment unless it is in use.
func discard(dir string) bool {
	lock, err := lockfile.Try(dir + lockSuffix)
	if err != nil {
		return false
	}
	defer lock.Release()
	return remove(dir) == nil
}

// discardUnsealed removes what is left of a damaged environment, but not one that was sealed anew meanwhile.
func discardUnsealed(dir string) {
	if lock, err := lockfile.Try(dir + lockSuffix); err == nil {
		defer lock.Release()
		if _, err := os.Stat(filepath.Join(dir, indexName)); err != nil {
			_ = remove(dir)
		}
	}
}

// remove takes the records first, so that a crash cannot leave them vouching for half a folder.
func remove(dir string) error {
	_ = os.Remove(filepath.Join(dir, indexName))
	_ = os.Remove(filepath.Join(dir, notePath))
	return repo.RemoveTree(dir)
}

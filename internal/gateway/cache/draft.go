package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	draftPrefix = "draft-"
	// abandonedAfter is when an untouched draft counts as left by a dead process.
	abandonedAfter = time.Hour
)

// Draft is an entry that is still arriving. Writing to it never fails.
type Draft struct {
	cache *Cache
	url   string
	file  *os.File // nil once the draft is finished or given up
	size  int64
}

// Begin starts an entry for url. The caller must Discard it, kept or not.
func (c *Cache) Begin(url string) *Draft {
	d := &Draft{cache: c, url: url}
	if !c.disabled.Load() && os.MkdirAll(c.dir, 0o700) == nil {
		d.file, _ = os.CreateTemp(c.dir, draftPrefix)
	}
	return d
}

func (d *Draft) Write(p []byte) (int, error) {
	// One huge archive should not push out everything else.
	if d.size += int64(len(p)); d.size > d.cache.limit/4 {
		d.Discard()
	}
	if d.file != nil {
		if _, err := d.file.Write(p); err != nil {
			d.cache.disabled.Store(true) // The run needs what is left of the disk.
			d.Discard()
		}
	}
	return len(p), nil
}

// Keep publishes the draft, given the SHA-256 of what was written and a note of at
// most eight bytes.
func (d *Draft) Keep(sum []byte, note string) {
	_, _ = d.Write(trailer(sum, note))
	if d.file == nil || d.file.Close() != nil || os.Rename(d.file.Name(), d.cache.path(d.url)) != nil {
		return
	}
	d.file = nil
	if d.cache.untilTrim.Add(-d.size) < 0 {
		d.cache.untilTrim.Store(d.cache.limit / 32)
		d.cache.trim()
	}
}

// Discard removes the draft, unless it was kept.
func (d *Draft) Discard() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
		d.file = nil
	}
}

// trim removes abandoned drafts, and the least recently used entries over the limit.
func (c *Cache) trim() {
	listing, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, item := range listing {
		switch info, err := item.Info(); {
		case err != nil: // Another process has just removed it.
		case !strings.HasPrefix(info.Name(), draftPrefix):
			entries = append(entries, info)
		case time.Since(info.ModTime()) > abandonedAfter:
			os.Remove(filepath.Join(c.dir, info.Name()))
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, entry := range entries {
		if total += entry.Size(); total > c.limit {
			os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}

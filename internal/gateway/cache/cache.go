// Package cache keeps downloaded package archives on disk, by URL. Processes
// share it without locks: an entry appears by rename and is checked against its
// hash whenever it is read. No failure here fails a download.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// Cache is a folder of entries, each an archive followed by its SHA-256.
type Cache struct {
	dir   string
	limit int64

	disabled atomic.Bool
	// untilTrim is how many more bytes may be added before the folder is measured again.
	untilTrim atomic.Int64
}

// New returns a cache of about limit bytes. It touches nothing yet. An empty dir
// gives a cache that keeps nothing.
func New(dir string, limit int64) *Cache {
	c := &Cache{dir: dir, limit: limit}
	c.disabled.Store(dir == "")
	return c
}

// Entry is an archive whose content has been verified.
type Entry struct {
	*io.SectionReader
	io.Closer
	SHA256 string
}

// Open returns the archive stored for url, or nil. It drops a damaged one.
func (c *Cache) Open(url string) *Entry {
	if c.dir == "" {
		return nil
	}
	file, err := os.Open(c.path(url))
	if err != nil {
		return nil
	}
	entry := verify(file)
	if entry == nil {
		file.Close()
		os.Remove(file.Name())
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // Only the order of eviction depends on it.
	return entry
}

func verify(file *os.File) *Entry {
	info, err := file.Stat()
	if err != nil || info.Size() < sha256.Size {
		return nil
	}
	size, hash := info.Size()-sha256.Size, sha256.New()
	if _, err := io.CopyN(hash, file, size); err != nil {
		return nil
	}
	stored, err := io.ReadAll(file)
	if err != nil || !bytes.Equal(stored, hash.Sum(nil)) {
		return nil
	}
	return &Entry{io.NewSectionReader(file, 0, size), file, hex.EncodeToString(stored)}
}

func (c *Cache) path(url string) string {
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:]))
}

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
	"slices"
	"sync/atomic"
	"time"
)

const (
	noteBytes    = 8
	trailerBytes = noteBytes + sha256.Size
)

// Cache is a folder of entries, each an archive followed by its trailer.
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
	// Note is what was given to Keep.
	Note string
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
	if err != nil || info.Size() < trailerBytes {
		return nil
	}
	size, hash := info.Size()-trailerBytes, sha256.New()
	if _, err := io.CopyN(hash, file, size); err != nil {
		return nil
	}
	stored, err := io.ReadAll(file)
	if err != nil || len(stored) != trailerBytes {
		return nil
	}
	sum, note := hash.Sum(nil), string(bytes.TrimRight(stored[:noteBytes], "\x00"))
	if !bytes.Equal(stored, trailer(sum, note)) {
		return nil
	}
	return &Entry{io.NewSectionReader(file, 0, size), file, hex.EncodeToString(sum), note}
}

// trailer is the padded note, then a hash that covers both it and the archive's sum.
func trailer(sum []byte, note string) []byte {
	padded := make([]byte, noteBytes)
	copy(padded, note)
	seal := sha256.Sum256(slices.Concat(sum, padded))
	return append(padded, seal[:]...)
}

func (c *Cache) path(url string) string {
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:]))
}

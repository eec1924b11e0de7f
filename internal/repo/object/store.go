// Package object reads and writes Git's loose objects, so that the common
// operations on Drydock's own repository need no git process.
package object

import (
	"bufio"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"drydock/internal/fault"
)

// Format is a repository's hash function, by Git's name for it.
type Format string

// The formats that Git knows.
const (
	SHA1   Format = "sha1"
	SHA256 Format = "sha256"
)

// NewHash starts a hash of this format.
func (f Format) NewHash() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

func (f Format) size() int {
	if f == SHA256 {
		return sha256.Size
	}
	return sha1.Size
}

// IsID reports whether text is a full object id.
func (f Format) IsID(text string) bool {
	return len(text) == 2*f.size() && strings.Trim(text, "0123456789abcdef") == ""
}

// ID returns the id that an object has.
func (f Format) ID(kind string, content []byte) string {
	h := f.NewHash()
	h.Write(header(kind, int64(len(content))))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil))
}

func header(kind string, size int64) []byte { return fmt.Appendf(nil, "%s %d\x00", kind, size) }

// Path returns where a loose object lies in its folder.
func Path(id string) string { return id[:2] + "/" + id[2:] }

// Store is a folder of loose objects.
type Store struct {
	Dir    string
	Format Format
	// Borrowed, if set, is another folder to read from, like Git's alternates.
	Borrowed string
	// ForeignTree, if set, gives ReadFolder the content of a tree that the store lacks.
	ForeignTree func(id string) ([]byte, error)
	// Temporary stores are not synced.
	Temporary bool
}

// Has reports whether the store holds an object.
func (s Store) Has(id string) bool {
	if !s.Format.IsID(id) {
		return false
	}
	_, err := os.Lstat(filepath.Join(s.Dir, Path(id)))
	return err == nil
}

// IDs lists the store's own objects, sorted.
func (s Store) IDs() (ids []string, err error) {
	err = filepath.WalkDir(s.Dir, func(path string, _ fs.DirEntry, err error) error {
		if id := strings.Replace(strings.TrimPrefix(path, s.Dir+"/"), "/", "", 1); s.Format.IsID(id) {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}

// Reader streams an object's content.
type Reader struct {
	Size int64

	store    Store
	id       string
	content  *bufio.Reader
	file     *os.File
	raw      *bufio.Reader
	inflater io.Reader
}

// readers are worth reusing: each has tables and a window of some 50 KB.
var readers = sync.Pool{New: func() any { return &Reader{content: bufio.NewReader(nil), raw: bufio.NewReader(nil)} }}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.store.damaged(r.id, err)
	}
	return n, err
}

// Head returns the first few kilobytes, which are still to be read.
func (r *Reader) Head() []byte {
	head, _ := r.content.Peek(r.content.Size()) // Read meets the same failure.
	return head
}

// Close ends the use of r, and must be called only once.
func (r *Reader) Close() error {
	defer readers.Put(r)
	return r.file.Close()
}

func (r *Reader) start(kind string) (err error) {
	r.raw.Reset(r.file)
	if used, ok := r.inflater.(zlib.Resetter); ok {
		err = used.Reset(r.raw, nil)
	} else {
		r.inflater, err = zlib.NewReader(r.raw)
	}
	if err != nil {
		return err
	}
	r.content.Reset(r.inflater)
	head, err := r.content.ReadSlice(0)
	if err != nil {
		return err
	}
	size, rightKind := strings.CutPrefix(string(head[:len(head)-1]), kind+" ")
	if r.Size, err = strconv.ParseInt(size, 10, 64); err != nil || !rightKind || r.Size < 0 {
		return fmt.Errorf("it is not a %s", kind)
	}
	return nil
}

// Open starts to read an object of the given kind.
func (s Store) Open(kind, id string) (*Reader, error) {
	if !s.Format.IsID(id) {
		return nil, fmt.Errorf("%q is not an object id", id)
	}
	f, err := os.Open(filepath.Join(s.Dir, Path(id)))
	if errors.Is(err, fs.ErrNotExist) && s.Borrowed != "" {
		f, err = os.Open(filepath.Join(s.Borrowed, Path(id)))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.damaged(id, err)
	}
	if err != nil {
		return nil, err
	}
	r := readers.Get().(*Reader)
	r.file, r.store, r.id = f, s, id
	if err := r.start(kind); err != nil {
		r.Close()
		return nil, s.damaged(id, err)
	}
	return r, nil
}

// Read returns the content of an object of the given kind.
func (s Store) Read(kind, id string) ([]byte, error) {
	r, err := s.Open(kind, id)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	content := make([]byte, r.Size)
	if _, err = io.ReadFull(r, content); err == nil {
		_, err = io.Copy(io.Discard, r) // The checksum is at the end.
	}
	if err != nil {
		return nil, err
	}
	return content, nil
}

// damaged does not wrap its cause: callers must not take a lost object for an absent file.
func (s Store) damaged(id string, cause error) error {
	return fault.New("store_damaged", "object %s is damaged in %s: %s", id, s.Dir, cause.Error()).
		WithFix("Move the project's folder in Drydock's state away to start afresh. Its earlier results go with it.")
}

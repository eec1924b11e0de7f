package object

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"drydock/internal/repo/nofollow"
)

// Batch adds objects to a store, from any number of goroutines. They get their
// names only once they are on disk, so a crash never leaves a torn object.
type Batch struct {
	store Store

	mu      sync.Mutex
	pending map[string]string // temporary names, by id
}

// NewBatch starts a batch, which must end with Discard.
func (s Store) NewBatch() *Batch {
	return &Batch{store: s, pending: map[string]string{}}
}

// Put adds an object.
func (b *Batch) Put(kind string, content []byte) (string, error) {
	if id := b.store.Format.ID(kind, content); b.store.Has(id) {
		return id, nil
	}
	return b.PutStream(kind, int64(len(content)), bytes.NewReader(content))
}

// PutStream adds an object made of the next size bytes of r.
func (b *Batch) PutStream(kind string, size int64, r io.Reader) (string, error) {
	name := "tmp_obj_" + rand.Text()
	f, err := os.OpenFile(filepath.Join(b.store.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", err
	}
	h := b.store.Format.NewHash()
	h.Write(header(kind, size))
	d := deflaters.Get().(*deflater)
	err = errors.Join(d.encode(f, kind, size, io.TeeReader(r, h)), f.Close())
	deflaters.Put(d)
	id := hex.EncodeToString(h.Sum(nil))
	if err != nil || b.store.Has(id) || !b.claim(id, name) {
		_ = os.Remove(f.Name())
	}
	return id, err
}

// Copy adds an object of another store.
func (b *Batch) Copy(from Store, kind, id string) error {
	if b.store.Has(id) {
		return nil
	}
	r, err := from.Open(kind, id)
	if err != nil {
		return err
	}
	defer r.Close()
	copied, err := b.PutStream(kind, r.Size, r)
	if err == nil && copied != id {
		return from.damaged(id, errors.New("its content has another id"))
	}
	return err
}

func (b *Batch) claim(id, name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pending[id] != "" {
		return false
	}
	b.pending[id] = name
	return true
}

// Flush makes the objects durable and readable. No Put may run meanwhile.
func (b *Batch) Flush() error {
	if len(b.pending) == 0 {
		return nil
	}
	dir, err := nofollow.Open(b.store.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := b.sync(dir, slices.Collect(maps.Values(b.pending))); err != nil {
		return err
	}
	folders := map[string]bool{".": true}
	for id, name := range b.pending {
		if !folders[id[:2]] {
			folders[id[:2]] = true
			if err := dir.Mkdir(id[:2], 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		if err := dir.Replace(name, Path(id)); err != nil {
			return err
		}
		delete(b.pending, id)
	}
	return b.sync(dir, slices.Collect(maps.Keys(folders)))
}

func (b *Batch) sync(dir nofollow.Dir, paths []string) error {
	if b.store.Temporary {
		return nil
	}
	return dir.SyncAll(paths)
}

// Discard drops the objects that were not flushed.
func (b *Batch) Discard() {
	for _, name := range b.pending {
		_ = os.Remove(filepath.Join(b.store.Dir, name))
	}
}

// Encode returns the bytes of a loose object's file.
func Encode(kind string, content []byte) []byte {
	var encoded bytes.Buffer
	d := deflaters.Get().(*deflater)
	defer deflaters.Put(d)
	_ = d.encode(&encoded, kind, int64(len(content)), bytes.NewReader(content)) // Memory does not fail.
	return encoded.Bytes()
}

// deflater is worth reusing: a compressor is about a megabyte.
type deflater struct {
	buffer     *bufio.Writer
	compressor *zlib.Writer
	scratch    []byte
}

var deflaters = sync.Pool{New: func() any { return newDeflater() }}

func newDeflater() *deflater {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	return &deflater{bufio.NewWriterSize(nil, 32<<10), compressor, make([]byte, 32<<10)}
}

func (d *deflater) encode(w io.Writer, kind string, size int64, content io.Reader) error {
	d.buffer.Reset(w)
	d.compressor.Reset(d.buffer)
	if _, err := d.compressor.Write(header(kind, size)); err != nil {
		return err
	}
	n, err := io.CopyBuffer(d.compressor, io.LimitReader(content, size), d.scratch)
	if err == nil && n < size {
		err = io.ErrUnexpectedEOF
	}
	return errors.Join(err, d.compressor.Close(), d.buffer.Flush())
}

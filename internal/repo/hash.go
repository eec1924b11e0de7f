package repo

import (
	"bytes"
	"context"
	"errors"
	"io"

	"drydock/internal/fault"
	"drydock/internal/repo/gitrules"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// streamBytes is the size past which a file is not held in memory, unless it
// has to be converted.
const streamBytes = 1 << 20

// hasher stores the files that a walk chose.
type hasher struct {
	root   nofollow.Dir
	scopes *scopes
	batch  *object.Batch
	// known has the files as they were last time.
	known map[string]*entry
	// previous returns the stored version before this one, which decides whether
	// CRLF is normalised. It is given the file's raw bytes.
	previous func(file string, raw []byte) ([]byte, error)
}

// hash gives e its blob, without reading a file that is known and unchanged.
func (h *hasher) hash(ctx context.Context, e *entry) error {
	conversion, err := h.scopes.conversion(ctx, e.Path, e.Mode)
	if err != nil {
		return err
	}
	e.conversion = conversion.Key()
	if old := h.known[e.Path]; old != nil && old.stat == e.stat && old.conversion == e.conversion {
		e.ID = old.ID
		return nil
	}
	if e.Mode != object.ModeLink {
		return h.hashRegular(e, conversion)
	}
	target, err := h.root.Readlink(e.Path)
	if err == nil {
		e.ID, err = h.batch.Put("blob", []byte(target))
	}
	return err
}

func (h *hasher) hashRegular(e *entry, conversion gitrules.Conversion) error {
	f, stat, err := h.root.OpenFile(e.Path)
	if err != nil {
		return unreadable(err)
	}
	defer f.Close()
	raw := bytes.NewBuffer(make([]byte, 0, min(stat.Size, streamBytes)+bytes.MinRead))
	if _, err := raw.ReadFrom(io.LimitReader(f, streamBytes)); err != nil {
		return err
	}
	if stat.Size > streamBytes {
		if conversion.Spares(raw.Bytes()) {
			e.ID, err = h.batch.PutStream("blob", stat.Size, io.MultiReader(raw, f))
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return fault.New("file_changing", "%q shrank while it was read", e.Path).
					WithFix("Try again once nothing writes to it, or list it in .gitignore.")
			}
			return err
		}
		if _, err := raw.ReadFrom(io.LimitReader(f, stat.Size-streamBytes)); err != nil {
			return err
		}
	}
	stored, err := conversion.ToStored(raw.Bytes(), func() ([]byte, error) {
		e.conversion = unverified // The blob depends on more than the file.
		return h.previous(e.Path, raw.Bytes())
	})
	if err == nil {
		e.ID, err = h.batch.Put("blob", stored)
	}
	return err
}

// unverified matches no conversion's key, so a file that has it is read again.
const unverified = "?"

package ledger

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"

	"drydock/internal/audit"
	"drydock/internal/event"
)

// tip is the end of the log, with what vouches for it.
type tip struct {
	tree   audit.Tree
	key    *audit.Key
	anchor audit.Anchor
	// newest is the last record's header and seal its seal, if this process added it.
	newest event.Header
	seal   []byte
	// gap is a loss by a restart that the log does not mention yet.
	gap *event.Gap
}

// trustedTip returns the end of the log if that is what was last signed. Signing
// on top of anything else would wipe out the evidence.
func (l *Ledger) trustedTip(tx *sql.Tx) (t tip, err error) {
	var size int64
	var seal []byte
	err = tx.QueryRow("SELECT number, seal FROM events ORDER BY number DESC LIMIT 1").Scan(&size, &seal)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return t, err
	}
	t.anchor, err = l.folder.Anchor()
	switch {
	case errors.Is(err, audit.ErrLost) && size == 0:
		return l.startLog()
	case err != nil:
		return t, err
	case l.last.seal != nil && t.anchor == l.last.anchor && size == l.last.tree.Size() && bytes.Equal(seal, l.last.seal):
		return l.last, nil
	}
	if t.tree, err = treeAt(tx, size); err != nil {
		return t, err
	}
	if t.key, err = l.folder.Key(); err != nil {
		return t, err
	}
	if err := t.checkAnchor(tx); err != nil || t.tree.Root() == t.anchor.Latest.Root && t.gap == nil {
		return t, err
	}
	return t, checkSeals(tx, t.key, 1, t.tree.Size())
}

// startLog puts the key and an anchor on the disk before the first record, so
// that a log without them has always lost them.
func (l *Ledger) startLog() (t tip, err error) {
	if t.key, err = l.folder.Key(); errors.Is(err, audit.ErrLost) {
		t.key, err = l.folder.NewKey()
	}
	if err == nil {
		err = t.sign(true)
	}
	if err != nil {
		return t, err
	}
	return t, l.folder.NewAnchor(t.anchor)
}

func (t *tip) sign(flushed bool) (err error) {
	t.anchor.Boot = audit.Boot()
	if t.anchor.Latest, err = t.key.Checkpoint(t.tree); flushed {
		t.anchor.Flushed = t.anchor.Latest
	}
	return err
}

func (l *Ledger) moveAnchor(t tip, flushed bool) error {
	err := t.sign(flushed)
	if err == nil {
		err = l.folder.MoveAnchor(t.anchor)
	}
	if err == nil {
		l.last = t
	}
	return err
}

// checkAnchor holds the log to the anchor, and sets gap for what a loss of power may explain.
func (t *tip) checkAnchor(tx *sql.Tx) error {
	const source = "the stored checkpoint"
	if err := t.checkCheckpoint(tx, t.anchor.Flushed, source); err != nil || t.anchor.Latest == t.anchor.Flushed {
		return err
	}
	err := t.checkCheckpoint(tx, t.anchor.Latest, source)
	if problem, found := errors.AsType[*audit.Problem](err); found && problem.Code != audit.Unanchored && !t.anchor.SameBoot() {
		t.gap = &event.Gap{Problem: problem.Message, Checkpoint: t.anchor.Latest.String()}
		return nil
	}
	return err
}

func (t *tip) checkCheckpoint(tx *sql.Tx, c audit.Checkpoint, source string) error {
	if !t.key.Signed(c) {
		return audit.Unanchored.At(0, "%s was not signed by this log's key: it was altered, it is another log's, or the key was replaced", source)
	}
	if size := t.tree.Size(); size < c.Size {
		return audit.CutOff.At(size+1, "the log is cut off from record %d on: %s covers %d", size+1, source, c.Size)
	}
	tree := t.tree
	if c.Size != tree.Size() {
		var err error
		if tree, err = treeAt(tx, c.Size); err != nil {
			return err
		}
	}
	if tree.Root() != c.Root {
		return audit.Rewritten.At(c.Size, "the log was rewritten at or before record %d: it does not match %s", c.Size, source)
	}
	return nil
}

// checkSeals finds the first record, from first to last, that the key did not
// seal. Each seal covers all before it, so a sound log costs one signature.
func checkSeals(tx *sql.Tx, key *audit.Key, first, last int64) error {
	good, bad := first-1, last+1
	for number := last; good+1 < bad; number = (good + bad) / 2 {
		tree, err := treeAt(tx, number)
		if err != nil {
			return err
		}
		var seal []byte
		if err := tx.QueryRow("SELECT seal FROM events WHERE number = ?", number).Scan(&seal); err != nil {
			return err
		}
		if key.Sealed(tree, seal) {
			good = number
		} else {
			bad = number
		}
	}
	if bad <= last {
		return audit.Changed.At(bad, "record %d was changed or forged: its signature does not fit", bad)
	}
	return nil
}

// treeAt restores the tree of the first records from their stored hashes.
func treeAt(tx *sql.Tx, size int64) (audit.Tree, error) {
	stored, err := collectIn(tx, func(rows *sql.Rows, hashes *[]byte) error { return rows.Scan(hashes) },
		"SELECT hashes FROM events WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number", jsonList(audit.Peaks(size)))
	tree, ok := audit.RestoreTree(size, stored)
	if err == nil && !ok {
		return tree, audit.Changed.At(0, "records up to %d were changed or removed", size)
	}
	return tree, err
}

// jsonList passes a list to SQLite's json_each.
func jsonList[T int64 | string](items []T) string {
	list, _ := json.Marshal(append([]T{}, items...))
	return string(list)
}

// Checkpoint signs the log as it stands, and returns that as one line of text. It
// waits for the disk first, since the line may outlive a loss of power elsewhere.
func (l *Ledger) Checkpoint() (line string, err error) {
	err = l.locked(func() error {
		var t tip
		if err := l.write(false, func(tx *sql.Tx) (err error) { t, err = l.trustedTip(tx); return err }); err != nil {
			return err
		}
		// SQLite holds no lock on this file, so closing it here drops none.
		if err := audit.Flush(l.walPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		checkpoint, err := t.key.Checkpoint(t.tree)
		// An anchor that shows a gap stays until the next record has noted that.
		if line = checkpoint.String(); err != nil || t.gap != nil {
			return err
		}
		return l.moveAnchor(t, true)
	})
	return line, err
}

// asProblem returns nil for an error that says nothing about the log's integrity.
func asProblem(err error) *audit.Problem {
	if problem, found := errors.AsType[*audit.Problem](err); found {
		return problem
	}
	if errors.Is(err, audit.ErrLost) {
		return audit.Unanchored.At(0, "%v", err)
	}
	return nil
}

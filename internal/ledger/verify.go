package ledger

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"drydock/internal/audit"
)

// Verify checks every record against the tree, the signatures and the anchor, the
// log against each given checkpoint, and the other tables against the records. It
// reads one snapshot, so other processes may go on writing. An error means that
// it could not tell.
func (l *Ledger) Verify(ctx context.Context, given ...audit.Checkpoint) (audit.Report, error) {
	db, err := l.connect() // its own, so that this process may go on writing too
	if err != nil {
		return audit.Report{}, l.explain(err)
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return audit.Report{}, l.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	v := &verifier{tx: tx, tables: newTables(tx), keyFrom: 1}
	if err := l.locked(func() error { return v.begin(l.folder) }); err != nil {
		return audit.Report{}, err
	}
	if err := checkFile(ctx, tx); err != nil {
		return audit.Report{}, l.explain(err)
	}
	err = v.check(ctx, given)
	report := audit.Report{OK: err == nil, Records: v.tree.Size(), Expired: v.tables.expired, Gaps: v.tables.gaps, Problem: asProblem(err)}
	if v.key != nil {
		report.PublicKey = v.key.Public
	}
	if v.gap != nil {
		report.Gaps = append(report.Gaps, audit.GapRecord{Gap: *v.gap})
	}
	if report.Problem == nil {
		return report, l.explain(err)
	}
	l.suspect.Store(true)
	// A record that is gone has no run to name.
	if code := report.Problem.Code; code != audit.Removed && code != audit.Reordered && code != audit.Rewritten {
		_ = tx.QueryRow("SELECT run FROM events WHERE number = ?", report.Problem.Record).Scan(&report.Problem.Run)
	}
	return report, nil
}

type verifier struct {
	tx *sql.Tx
	// tip has the tree of the records that were found sound so far.
	tip
	tables *tables
	// lost says why there is no key or no anchor.
	lost error
	// keyFrom is the first record that the present key sealed.
	keyFrom int64
}

// begin takes the snapshot and reads the anchor that belongs to it.
func (v *verifier) begin(folder audit.Folder) error {
	var used bool
	if err := v.tx.QueryRow("SELECT EXISTS (SELECT 1 FROM events)").Scan(&used); err != nil {
		return err
	}
	var keyErr, anchorErr error
	v.key, keyErr = folder.Key()
	v.anchor, anchorErr = folder.Anchor()
	for _, err := range []error{anchorErr, keyErr} {
		if err != nil && !errors.Is(err, audit.ErrLost) {
			return err
		}
		if err != nil && (used || anchorErr == nil) {
			v.lost = err
		}
	}
	return nil
}

// checkFile has SQLite check its pages, and that the indexes which readers use
// agree with the rows which Verify reads.
func checkFile(ctx context.Context, tx *sql.Tx) error {
	var finding string
	if err := tx.QueryRowContext(ctx, "PRAGMA integrity_check(1)").Scan(&finding); err != nil || finding == "ok" {
		return err
	}
	return corruption(finding)
}

func (v *verifier) check(ctx context.Context, given []audit.Checkpoint) error {
	found := v.walk(ctx)
	if found != nil && asProblem(found) == nil {
		return found
	}
	// A change with its hashes made to fit may come before what the walk found.
	// With another key than the anchor's, every seal would look forged.
	if v.key != nil && (v.lost != nil || v.anchor == audit.Anchor{} || v.key.Signed(v.anchor.Flushed)) {
		if err := checkSeals(v.tx, v.key, v.keyFrom, v.tree.Size()); err != nil {
			return err
		}
	}
	if found != nil {
		return found
	}
	if v.lost != nil {
		return v.lost
	}
	if v.anchor != (audit.Anchor{}) || v.tree.Size() > 0 {
		if err := v.checkAnchor(v.tx); err != nil {
			return err
		}
	}
	for _, checkpoint := range given {
		if v.key == nil {
			return audit.CutOff.At(1, "the log is cut off from record 1 on: it is empty, and the given checkpoint covers %d", checkpoint.Size)
		}
		if err := v.checkCheckpoint(v.tx, checkpoint, "the given checkpoint"); err != nil {
			return err
		}
	}
	return v.tables.finish()
}

func (v *verifier) walk(ctx context.Context) error {
	rows, err := v.tx.QueryContext(ctx, "SELECT number, run, seq, kind, record, hashes FROM events ORDER BY number")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var number int64
		var exact, hashes []byte
		// These keep their type: a reader's query would miss the same bytes as a BLOB.
		var run, seq, kind any
		if err := rows.Scan(&number, &run, &seq, &kind, &exact, &hashes); err != nil {
			return err
		}
		var r audit.Record
		readable := json.Unmarshal(exact, &r) == nil
		tree, wanted := v.tree.Add(exact)
		if number != tree.Size() || !readable || r.Number != number || !bytes.Equal(hashes, wanted) {
			return v.diagnose(number, r.Number, bytes.HasPrefix(hashes, wanted[:tlog.HashSize]))
		}
		if run != r.Run || seq != r.Seq || kind != r.Kind {
			return audit.Misfiled.At(number, "record %d was changed: it is filed under another run, position or kind than it names", number)
		}
		if err := v.tables.check(r); err != nil {
			return err
		}
		if gaps := v.tables.gaps; len(gaps) > 0 && gaps[len(gaps)-1].NewKey {
			v.keyFrom = gaps[len(gaps)-1].Record
		}
		v.tree = tree
	}
	return rows.Err()
}

// diagnose says what became of the record that was due, given the row in its
// place, the number that this row's record claims, and whether it has its own hash.
func (v *verifier) diagnose(row, claimed int64, intact bool) error {
	due := v.tree.Size() + 1
	if row < due {
		return audit.Inserted.At(row, "record %d was inserted before the first", row)
	}
	var elsewhere sql.NullInt64
	if row != due || claimed != due {
		if err := v.tx.QueryRow("SELECT min(number) FROM events WHERE number > ? AND instr(CAST(record AS TEXT), ?) = 1",
			due, fmt.Sprintf(`{"number":%d,`, due)).Scan(&elsewhere); err != nil {
			return err
		}
	}
	switch {
	case elsewhere.Valid:
		return audit.Reordered.At(due, "record %d was reordered: it now stands at position %d", due, elsewhere.Int64)
	case row > due || claimed > due && intact:
		return audit.Removed.At(due, "record %d was removed", due)
	case claimed < due && intact:
		return audit.Inserted.At(due, "record %d was inserted: it is a copy of record %d", due, claimed)
	}
	return audit.Changed.At(due, "record %d was changed: it does not fit its hash", due)
}

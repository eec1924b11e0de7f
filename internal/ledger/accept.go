package ledger

import (
	"database/sql"
	"errors"
	"fmt"

	"drydock/internal/audit"
	"drydock/internal/event"
)

// Accept lets a log go on that no longer fits its anchor or has lost its key, and
// puts that on record. It returns nil if there was nothing to accept.
func (l *Ledger) Accept() (gap *event.Gap, err error) {
	err = l.locked(func() error {
		var w writer
		err := l.write(true, func(tx *sql.Tx) (err error) {
			w.tx = tx
			w.tip, err = l.trustedTip(tx)
			problem := asProblem(err)
			if problem == nil {
				return err
			}
			gap = &event.Gap{Problem: problem.Message, Accepted: true}
			return l.bridge(&w, gap)
		})
		if err != nil || gap == nil {
			return err
		}
		if err := w.sign(true); err != nil {
			return err
		}
		return l.folder.NewAnchor(w.anchor)
	})
	return gap, err
}

// bridge adds the gap to the log as it now is, with a new key if it has none.
func (l *Ledger) bridge(w *writer, gap *event.Gap) (err error) {
	var size int64
	if err := w.tx.QueryRow("SELECT coalesce(max(number), 0) FROM events").Scan(&size); err != nil {
		return err
	}
	if w.tree, err = treeAt(w.tx, size); asProblem(err) != nil {
		return l.damage(fmt.Errorf("%w, so the log cannot go on", err))
	} else if err != nil {
		return err
	}
	if w.key, err = l.folder.Key(); errors.Is(err, audit.ErrLost) {
		w.key, err = l.folder.NewKey()
		gap.NewKey = true
	}
	if err != nil {
		return err
	}
	if w.anchor != (audit.Anchor{}) {
		gap.Checkpoint = w.anchor.Latest.String()
		gap.NewKey = !w.key.Signed(w.anchor.Flushed) && !w.key.Signed(w.anchor.Latest)
	}
	_, err = w.add("", event.Scope{}, *gap)
	return err
}

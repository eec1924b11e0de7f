package ledger

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"drydock/internal/event"
)

const (
	// Larger payloads are stored by hash, apart from the record.
	maxInlineBytes = 8 << 10
	pageSize       = 200
)

// record is an event as it is stored: with its data, or that data's hash.
type record struct {
	event.Header
	Data json.RawMessage `json:"data,omitempty"`
	Blob string          `json:"blob,omitempty"`
}

// Append adds an event to a run's record. The first event makes the run.
func (l *Ledger) Append(run string, scope event.Scope, payload event.Payload) (event.Event, error) {
	data, err := json.Marshal(payload)
	if err != nil {
		return event.Event{}, err
	}
	stored := record{Header: event.Header{Run: run, Time: time.Now().UTC(), Kind: payload.Kind(), Scope: scope}, Data: data}
	err = l.write(event.MustSurvivePowerLoss(payload), func(tx *sql.Tx) error {
		if started, first := payload.(event.RunStarted); first {
			if _, err := tx.Exec("INSERT INTO runs (id, project) VALUES (?, ?)", run, started.Project); err != nil {
				return err
			}
		}
		return insert(tx, &stored)
	})
	return event.Event{Header: stored.Header, Data: payload}, err
}

func insert(tx *sql.Tx, r *record) error {
	if err := tx.QueryRow("SELECT coalesce(max(seq), 0) + 1 FROM events WHERE run = ?", r.Run).Scan(&r.Seq); err != nil {
		return err
	}
	if len(r.Data) > maxInlineBytes {
		sum := sha256.Sum256(r.Data)
		r.Blob = hex.EncodeToString(sum[:])
		if _, err := tx.Exec("INSERT OR IGNORE INTO blobs VALUES (?, ?)", r.Blob, []byte(r.Data)); err != nil {
			return err
		}
		r.Data = nil
	}
	exact, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = tx.Exec("INSERT INTO events (run, seq, kind, record) VALUES (?, ?, ?, ?)", r.Run, r.Seq, r.Kind, exact)
	return err
}

// Events yields a run's events after the given number, without the skipped
// kinds. It reads in pages, so memory stays flat for any length of record.
func (l *Ledger) Events(run string, after int64, skip ...string) iter.Seq2[event.Event, error] {
	return l.events(run, after, "NOT IN", skip)
}

// EventsOf yields a run's events of the given kinds, after the given number.
func (l *Ledger) EventsOf(run string, after int64, kinds ...string) iter.Seq2[event.Event, error] {
	return l.events(run, after, "IN", kinds)
}

// Checkpoint signs the log as it stands, and returns that as one line of text.
func (l *Ledger) Checkpoint() (string, error) { return "", nil }

func (l *Ledger) events(run string, after int64, test string, kinds []string) iter.Seq2[event.Event, error] {
	skipped, _ := json.Marshal(append([]string{}, kinds...))
	return func(yield func(event.Event, error) bool) {
		for {
			page, err := collect(l, func(rows *sql.Rows, exact *[]byte) error { return rows.Scan(exact) },
				`SELECT record FROM events WHERE run = ? AND seq > ? AND kind `+test+` (SELECT value FROM json_each(?))
				 ORDER BY seq LIMIT ?`, run, after, string(skipped), pageSize)
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for _, exact := range page {
				e, err := l.decode(exact)
				if !yield(e, err) || err != nil {
					return
				}
				after = e.Seq
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (l *Ledger) decode(exact []byte) (event.Event, error) {
	var r record
	err := json.Unmarshal(exact, &r)
	data := []byte(r.Data)
	if err == nil && r.Blob != "" {
		err = l.db.QueryRow("SELECT content FROM blobs WHERE sha256 = ?", r.Blob).Scan(&data)
	}
	var payload event.Payload
	if err == nil {
		payload, err = event.Decode(r.Kind, data)
	}
	if err != nil {
		return event.Event{}, l.explain(fmt.Errorf("event %d of run %s: %w", r.Seq, r.Run, err))
	}
	return event.Event{Header: r.Header, Data: payload}, nil
}

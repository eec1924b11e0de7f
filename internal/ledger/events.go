package ledger

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/dustin/go-humanize"
	"golang.org/x/mod/sumdb/tlog"

	"drydock/internal/audit"
	"drydock/internal/event"
)

const pageSize = 200

// Events yields a run's events after the given number, without the skipped
// kinds. Output that has expired reads as a line that says so.
func (l *Ledger) Events(run string, after int64, skip ...string) iter.Seq2[event.Event, error] {
	return l.events(run, after, "NOT IN", skip)
}

// EventsOf yields a run's events of the given kinds, after the given number.
func (l *Ledger) EventsOf(run string, after int64, kinds ...string) iter.Seq2[event.Event, error] {
	return l.events(run, after, "IN", kinds)
}

func (l *Ledger) events(run string, after int64, test string, kinds []string) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		for entry, err := range l.entries("seq", after, "run = ? AND kind "+test+" (SELECT value FROM json_each(?))", run, jsonList(kinds)) {
			e := event.Event{Header: entry.Header}
			if err == nil {
				e.Data, err = decode(entry)
			}
			if !yield(e, l.explain(err)) || err != nil {
				return
			}
		}
	}
}

func decode(entry audit.Entry) (event.Payload, error) {
	payload, err := event.Decode(entry.Kind, entry.Data)
	if err != nil {
		return nil, fmt.Errorf("event %d of run %s: %w", entry.Seq, entry.Run, err)
	}
	if entry.Expired {
		payload, _ = event.WithoutOutput(payload, fmt.Sprintf("[%s of output expired]\n", humanize.Bytes(uint64(entry.Bytes))))
	}
	return payload, nil
}

// Entries yields the records of a run, or the whole log for no run.
func (l *Ledger) Entries(run string) iter.Seq2[audit.Entry, error] {
	if run == "" {
		return l.entries("number", 0, "TRUE")
	}
	return l.entries("seq", 0, "run = ?", run)
}

// entries reads in pages, and one blob at a time. So memory stays flat, and a slow
// reader holds no transaction open.
func (l *Ledger) entries(order string, after int64, where string, args ...any) iter.Seq2[audit.Entry, error] {
	type row struct {
		number, position int64
		exact            []byte
	}
	query := fmt.Sprintf("SELECT number, %s, record FROM events WHERE %[1]s > ? AND %s ORDER BY %[1]s LIMIT %[3]d", order, where, pageSize)
	return func(yield func(audit.Entry, error) bool) {
		for position := after; ; {
			page, err := collect(l, func(rows *sql.Rows, r *row) error { return rows.Scan(&r.number, &r.position, &r.exact) },
				query, append([]any{position}, args...)...)
			if err != nil {
				yield(audit.Entry{}, err)
				return
			}
			for _, r := range page {
				entry, err := l.entry(r.number, r.exact)
				if !yield(entry, l.explain(err)) || err != nil {
					return
				}
				position = r.position
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

func (l *Ledger) entry(number int64, exact []byte) (entry audit.Entry, err error) {
	if json.Unmarshal(exact, &entry.Record) != nil {
		return entry, audit.Changed.At(number, "record %d was changed: it cannot be read", number)
	}
	entry.Leaf = tlog.RecordHash(exact).String()
	entry.Data, entry.Expired, err = payloadOf(l.db, entry.Record)
	return entry, err
}

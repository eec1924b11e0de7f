package ledger

import (
	"database/sql"
	"time"

	"drydock/internal/event"
)

// One transaction expires so much, and one call takes so many of them: a command
// should neither hold others up nor pay for all that a lowered limit leaves.
const (
	batchRecords = 500
	batchBytes   = 16 << 20
	mostBatches  = 16
)

// Expire drops large output that is older than so many days, and the oldest of it
// while there are more than so many megabytes. With nothing due it reads two rows.
func (l *Ledger) Expire(now time.Time, days, megabytes int) error {
	if l.suspect.Load() {
		return nil
	}
	const mostDays, mostMegabytes = 1 << 20, 1 << 40 // far past any need, and short of an overflow
	before := now.Unix() - int64(min(days, mostDays))*24*60*60
	limit := min(int64(megabytes), mostMegabytes) * 1e6
	room := limit
	for range mostBatches {
		var total int64
		var oldest sql.NullInt64
		err := l.db.QueryRow("SELECT bytes, (SELECT time FROM blob_uses WHERE keep = ? ORDER BY number LIMIT 1) FROM expirable", mayExpire).
			Scan(&total, &oldest)
		if err != nil || !oldest.Valid || oldest.Int64 > before && total <= room {
			return l.explain(err)
		}
		// Going a tenth below the limit spares the next commands this work.
		if total > limit {
			room = limit - limit/10
		}
		err = l.extend(false, func(w *writer) error {
			expired := event.Expired{KeptDays: days, KeptMB: megabytes}
			err := w.chooseOutput(&expired, before, room)
			if err == nil && len(expired.Records) > 0 { // another process may have been first
				_, err = w.add("", event.Scope{}, expired)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) chooseOutput(expired *event.Expired, before, room int64) error {
	type use struct{ number, bytes, time, total int64 }
	oldest, err := collectIn(w.tx, func(rows *sql.Rows, u *use) error { return rows.Scan(&u.number, &u.bytes, &u.time, &u.total) },
		"SELECT number, bytes, time, (SELECT bytes FROM expirable) FROM blob_uses WHERE keep = ? ORDER BY number LIMIT ?", mayExpire, batchRecords)
	for _, u := range oldest {
		if u.time > before && u.total-expired.Bytes <= room || expired.Bytes >= batchBytes {
			break
		}
		expired.Records, expired.Bytes = append(expired.Records, u.number), expired.Bytes+u.bytes
	}
	return err
}

func (w *writer) dropOutput(expired event.Expired) error {
	hashes, err := collectIn(w.tx, func(rows *sql.Rows, hash *string) error { return rows.Scan(hash) },
		"DELETE FROM blob_uses WHERE number IN (SELECT value FROM json_each(?)) RETURNING sha256", jsonList(expired.Records))
	if err != nil {
		return err
	}
	if _, err := w.tx.Exec(`DELETE FROM blobs WHERE sha256 IN (SELECT value FROM json_each(?))
		AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE blob_uses.sha256 = blobs.sha256)`, jsonList(hashes)); err != nil {
		return err
	}
	_, err = w.tx.Exec("UPDATE expirable SET bytes = bytes - ?", expired.Bytes)
	return err
}

// releaseOutput lets a finished or removed run's output expire: it can no longer be resumed.
func (w *writer) releaseOutput(run string) error {
	var held int64
	err := w.tx.QueryRow("SELECT coalesce(sum(bytes), 0) FROM blob_uses WHERE keep = ? AND run = ?", untilFinished, run).Scan(&held)
	if err != nil || held == 0 {
		return err
	}
	if _, err := w.tx.Exec("UPDATE blob_uses SET keep = ? WHERE keep = ? AND run = ?", mayExpire, untilFinished, run); err != nil {
		return err
	}
	_, err = w.tx.Exec("UPDATE expirable SET bytes = bytes + ?", held)
	return err
}

// HasExpired reports whether any of the run's output has expired.
func (l *Ledger) HasExpired(run string) (expired bool, err error) {
	err = l.db.QueryRow(`SELECT EXISTS (SELECT 1 FROM events WHERE run = ?
		AND number NOT IN (SELECT number FROM blob_uses) AND CAST(record AS TEXT) ->> 'blob' IS NOT NULL)`, run).Scan(&expired)
	return expired, l.explain(err)
}

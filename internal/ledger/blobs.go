package ledger

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"drydock/internal/audit"
	"drydock/internal/event"
)

// Larger payloads are stored by hash, apart from the record. Only those can expire.
const (
	maxInlineBytes       = 8 << 10
	maxInlineOutputBytes = 1 << 10
)

// retention is how long a record needs its blob.
type retention int64

const (
	mayExpire retention = iota
	// untilFinished is output that resume reads.
	untilFinished
	forEver
)

func retentionOf(r audit.Record) retention {
	switch {
	case r.Data == nil:
		return forEver
	case slices.Contains(event.Transcript(), r.Kind):
		return mayExpire
	}
	return untilFinished
}

func blobHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// storePayload puts the payload into the record, or stores it by hash.
func (w *writer) storePayload(r *audit.Record, payload event.Payload) error {
	data, err := json.Marshal(payload)
	rest, hasOutput := event.WithoutOutput(payload, "")
	if err != nil || len(data) <= maxInlineOutputBytes || len(data) <= maxInlineBytes && !hasOutput {
		r.Data = data
		return err
	}
	if r.Blob, r.Bytes = blobHash(data), int64(len(data)); hasOutput {
		if r.Data, err = json.Marshal(rest); err != nil {
			return err
		}
	}
	if _, err := w.tx.Exec("INSERT OR IGNORE INTO blobs VALUES (?, ?)", r.Blob, data); err != nil {
		return err
	}
	keep := retentionOf(*r)
	_, err = w.tx.Exec("INSERT INTO blob_uses VALUES (?, ?, ?, ?, ?, ?)", r.Number, r.Run, r.Blob, r.Bytes, r.Time.Unix(), keep)
	if err == nil && keep == mayExpire {
		_, err = w.tx.Exec("UPDATE expirable SET bytes = bytes + ?", r.Bytes)
	}
	return err
}

// payloadOf returns a record's whole payload or, once that has expired, the rest of it.
func payloadOf(db querier, r audit.Record) (data []byte, expired bool, err error) {
	if r.Blob == "" {
		return r.Data, false, nil
	}
	err = db.QueryRow("SELECT content FROM blob_uses LEFT JOIN blobs ON blobs.sha256 = ? WHERE number = ?", r.Blob, r.Number).Scan(&data)
	unused := errors.Is(err, sql.ErrNoRows)
	switch {
	case unused && retentionOf(r) != forEver:
		return r.Data, true, nil
	case err != nil && !unused:
		return nil, false, err
	case data == nil:
		return nil, false, audit.BlobRemoved.At(r.Number, "the content of record %d was removed", r.Number)
	case blobHash(data) != r.Blob:
		return nil, false, audit.BlobChanged.At(r.Number, "the content of record %d was changed: it does not have the hash that the record names", r.Number)
	}
	return data, false, nil
}

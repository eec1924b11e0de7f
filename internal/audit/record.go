package audit

import (
	"encoding/json"

	"drydock/internal/event"
)

// Record is an event as the log holds it. Its JSON is a leaf of the tree.
type Record struct {
	// Number counts the records of all runs from 1.
	Number int64 `json:"number"`
	event.Header
	Actor
	// Data is the payload. With a Blob it is only what outlasts the payload's
	// expiry, or nothing if the payload never expires.
	Data json.RawMessage `json:"data,omitempty"`
	// Blob is the SHA-256 of a large payload, which has so many Bytes.
	Blob  string `json:"blob,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
}

// Actor is the user of the operating system whose process wrote a record.
type Actor struct {
	// User is empty if the system has no name for the UID.
	User string `json:"user"`
	UID  int    `json:"uid"`
}

// Entry is a record as it is exported: with its whole payload, unless that expired.
type Entry struct {
	Record
	Expired bool `json:"expired,omitempty"`
	// Leaf is the hash of the record as it is stored.
	Leaf string `json:"leaf"`
}

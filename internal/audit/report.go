package audit

import (
	"fmt"
	"time"

	"drydock/internal/event"
)

// Report is what verifying the log found. Its keys are a promise to other programs.
type Report struct {
	OK bool `json:"ok"`
	// Records counts those that were read before any problem.
	Records int64 `json:"records"`
	// Expired counts the records whose large output has expired.
	Expired   int64       `json:"expired"`
	PublicKey string      `json:"public_key"`
	Gaps      []GapRecord `json:"gaps"`
	Problem   *Problem    `json:"problem"`
}

// GapRecord is a known loss of records. Record is 0 until the log mentions it.
type GapRecord struct {
	Record int64     `json:"record"`
	Time   time.Time `json:"time,omitzero"`
	event.Gap
}

// Problem is the first thing that is wrong with the log.
type Problem struct {
	Code Flaw `json:"code"`
	// Record is the number of the first record that it affects, or 0 if it has none.
	Record int64 `json:"record"`
	// Run is the run that the record is filed under, if the record is there.
	Run     string `json:"run,omitempty"`
	Message string `json:"message"`
}

func (p *Problem) Error() string { return p.Message }

// Flaw is a kind of Problem.
type Flaw string

// The flaws.
const (
	Changed   Flaw = "changed"
	Removed   Flaw = "removed"
	Reordered Flaw = "reordered"
	Inserted  Flaw = "inserted"
	CutOff    Flaw = "cut_off"
	// Rewritten is a log that is sound in itself, but not the one that a checkpoint covers.
	Rewritten   Flaw = "rewritten"
	BlobChanged Flaw = "blob_changed"
	BlobRemoved Flaw = "blob_removed"
	// Misfiled is a column or table that does not say what the records say.
	Misfiled Flaw = "misfiled"
	// Unanchored is a key or checkpoint that is missing, damaged or not this log's.
	Unanchored Flaw = "unanchored"
)

// At returns the flaw as a problem at that record.
func (f Flaw) At(record int64, format string, args ...any) *Problem {
	return &Problem{Code: f, Record: record, Message: fmt.Sprintf(format, args...)}
}

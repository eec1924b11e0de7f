package audit

import (
	"encoding/json"
	"iter"
)

// Format writes entries to an encoder, a line at a time, and holds at most one line.
type Format func(out *json.Encoder, entries iter.Seq2[Entry, error]) error

// JSONLines is the Format with one entry on each line.
func JSONLines(out *json.Encoder, entries iter.Seq2[Entry, error]) error {
	for entry, err := range entries {
		if err == nil {
			err = out.Encode(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package model

import (
	"slices"
	"testing"
)

func TestCommentsAreDroppedHoweverTheStreamIsCut(t *testing.T) {
	const (
		stream = ": hi\n\n\nevent: a\n: between\ndata: b: c\n\n:\r\n\r\ndata: d\r\n\r\ndata: e"
		want   = "event: a\ndata: b: c\n\ndata: d\r\n\r\ndata: e"
	)
	for size := 1; size <= len(stream); size++ {
		var filter commentFilter
		var got []byte
		for piece := range slices.Chunk([]byte(stream), size) {
			got = append(got, filter.drop(piece)...)
		}
		if string(got) != want {
			t.Errorf("in pieces of %d: got %q", size, got)
		}
	}
}

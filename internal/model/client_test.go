package model

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// slowCaller takes an hour over a call, and reports this many bytes each minute.
type slowCaller struct{ bytes int }

func (s slowCaller) Stream(ctx context.Context, _ Request, progress Progress) (Reply, error) {
	for range 60 {
		time.Sleep(time.Minute)
		progress.Other(s.bytes)
	}
	return Reply{}, ctx.Err()
}

func TestArgumentsHoldOffAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // on a clock that only sleeping moves
		for bytes, want := range map[int]error{1: nil, 0: errNoText} {
			c := &Client{provider: slowCaller{bytes}, stallTimeout: time.Minute}
			if _, err := c.stream(t.Context(), Request{}, Progress{}); !errors.Is(err, want) {
				t.Errorf("%d bytes a minute: got %v, want %v", bytes, err, want)
			}
		}
	})
}

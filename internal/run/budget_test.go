package run

import (
	"context"
	"errors"
	"testing"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/policy"
)

func TestParallelRequestsCannotOvershoot(t *testing.T) {
	r := &run{journal: &journal{state: &State{Spec: event.RunStarted{Limits: policy.Limits{MaxTokens: 2500}}}}}
	request := attempt.Reservation{InputTokens: 400, OutputTokens: 600}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	for number := 1; number <= 2; number++ {
		if allowed, err := r.seamOf(event.Scope{Attempt: number}, "").Reserve(impatient, request); allowed != 600 || err != nil {
			t.Fatalf("request %d got %d tokens: %v", number, allowed, err)
		}
	}
	if allowed, err := r.seamOf(event.Scope{Attempt: 3}, "").Reserve(impatient, request); !errors.Is(err, context.Canceled) {
		t.Fatalf("the third request did not wait for the other two: %d, %v", allowed, err)
	}
	for number := 1; number <= 2; number++ {
		r.state.Usage.add(event.ModelMetered{Input: 400, Output: 550})
		r.holds.release(event.Scope{Attempt: number})
	}
	if allowed, err := r.seamOf(event.Scope{Attempt: 3}, "").Reserve(impatient, request); allowed != 200 || err != nil {
		t.Errorf("200 tokens were left, and the request got %d: %v", allowed, err)
	}
	request.InputTokens = 590
	if _, err := r.seamOf(event.Scope{Attempt: 3}, "").Reserve(impatient, request); !fault.Is(err, "budget") {
		t.Errorf("a request with no room for a reply got: %v", err)
	}
}

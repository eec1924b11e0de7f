package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestRetryAfterIsHonoured(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, scripted.Step{Status: 429, RetryAfter: "37"}, scripted.Step{Status: 503, RetryAfter: "0.5"}, scripted.Step{Text: "Hi"})
		reply := r.mustAsk(t, saying("Hello"))
		if want := []time.Duration{37 * time.Second, time.Second / 2}; reply.Text != "Hi" || !slices.Equal(r.waits, want) || len(r.causes) != 2 {
			t.Errorf("got %q after waiting %v for %q", reply.Text, r.waits, r.causes)
		}
	})
}

func TestGooglesRetryDelayIsHonoured(t *testing.T) {
	r := named("gemini").handle(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"error":{"code":429,"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerMinute"},{"retryDelay":"23s"}]}}`)
	})
	r.mustFail(t, "rate_limited", 6)
	if !slices.Equal(r.waits, slices.Repeat([]time.Duration{23 * time.Second}, 5)) {
		t.Errorf("it waited %v", r.waits)
	}
}

func TestALongRetryAfterIsReportedInsteadOfSatOut(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		p.script(t, scripted.Step{Status: 429, RetryAfter: "3600"}).mustFail(t, "rate_limited", 1, "in 1h0m0s")
	})
}

func TestBackoffDoublesAndEnds(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r := p.script(t, slices.Repeat([]scripted.Step{{Status: 529, ErrorMessage: "Overloaded"}}, 7)...)
		r.mustFail(t, "provider_error", 6, "Overloaded", "HTTP 529")
		for i, full := range []time.Duration{1, 2, 4, 8, 16} {
			if full *= time.Second; r.waits[i] > full || r.waits[i] < full*3/4 {
				t.Errorf("wait %d is %v, want a little under %v", i, r.waits[i], full)
			}
		}
	})
}

func TestCancellingEndsTheWaitForARetry(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r := connect(t, p.target(t, serve(t, scripted.Step{Status: 503}).URL()), model.WithTimer(func(time.Duration) <-chan time.Time {
			cancel()
			return nil
		}))
		if _, err := r.client.Complete(ctx, saying("Hello"), model.Progress{}); !errors.Is(err, context.Canceled) || len(r.calls) != 1 {
			t.Errorf("got %v after %d calls", err, len(r.calls))
		}
	})
}

func TestAnUnfinishedStreamIsNeverAReply(t *testing.T) {
	for _, c := range []struct {
		name, code, cause string
		step              scripted.Step
	}{
		{"broken", "broken_stream", "unexpected EOF", scripted.Step{Text: awkward, Break: true}},
		{"ended early", "broken_stream", "ended before its last event", scripted.Step{Text: awkward, EndEarly: true}},
		{"ended at once", "broken_stream", "ended before its last event", scripted.Step{EndEarly: true}},
		{"error event", "provider_error", "out of memory", scripted.Step{Text: awkward, StreamError: true, ErrorMessage: "out of memory at " + key}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachProvider(t, func(t *testing.T, p provider) {
				r := p.script(t, c.step, scripted.Step{Text: "Whole."})
				if reply := r.mustAsk(t, saying("Hello")); reply.Text != "Whole." || strings.Join(r.deltas, "") != "Whole." {
					t.Errorf("the retry gave %q, streamed as %q", reply.Text, r.deltas)
				}
				if len(r.results) != 2 || r.results[0].Usage.Reported || !r.results[1].Usage.Reported {
					t.Errorf("the tries were metered as %+v", r.results)
				}
				p.script(t, slices.Repeat([]scripted.Step{c.step}, 7)...).mustFail(t, c.code, 3, c.cause)
			})
		})
	}
}

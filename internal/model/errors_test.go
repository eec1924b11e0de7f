package model

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"drydock/internal/fault"
)

func TestErrorsOfEveryShapeAreSorted(t *testing.T) {
	x := newExplainer(mustResolve(t, "m", "OPENAI_BASE_URL=http://local.test,OPENAI_API_KEY=hunter2", nil), 0)
	for _, c := range []struct {
		status            int
		body, code, shows string
		retried           bool
	}{
		{400, `{"error":{"code":400,"message":"request (5000 tokens) exceeds the available context size (4096 tokens)","type":"exceed_context_size_error"}}`, "context_too_long", "5000 tokens", false},
		{429, `{"error":{"message":"Request too large for m on tokens per min","code":"rate_limit_exceeded"}}`, "context_too_long", "per min", false},
		{400, `{"type":"error","error":{"message":"Your credit balance is too low."}}`, "quota", "too low", false},
		{429, `[{"error":{"message":"Slow down","details":[{"quotaId":"RequestsPerDay"},{"retryDelay":"9s"}]}}]`, "quota", "Slow down", false},
		{0, `{"error":{"type":"rate_limit_error","message":"Slow down"}}`, "rate_limited", "in a minute", true},
		{400, `{"error":{"code":"content_filter","message":"Filtered."}}`, "refused", "Filtered.", false},
		{404, `{"error":{"code":"DeploymentNotFound","message":"No such thing."}}`, "unknown_model", "No such thing.", false},
		{403, `{"error":{"code":"model_not_found","message":"No access."}}`, "unknown_model", "No access.", false},
		{401, "bad key hunter2", "wrong_key", "bad key [key]", false},
		{401, strings.Repeat("x", maxQuoteRunes-4) + "hunter2", "wrong_key", "x[key…", false},
		{404, `{"detail":"Not Found"}`, "provider_error", "OPENAI_BASE_URL=http://local.test/v1", false},
		{503, `{"error":{"message":"Loading model"}}`, "provider_error", "Loading model", true},
		{500, `{"error":{"message":"image input is not supported"}}`, "provider_error", "image input", false},
		{422, `{"detail":[{"msg":"field required"}]}`, "provider_error", "field required", false},
	} {
		f := x.explain(ParseError(c.status, []byte(c.body)))
		e := fault.Explain(f.err)
		if e.Code != c.code || !strings.Contains(e.Cause+e.Fix, c.shows) || f.tries > 1 != c.retried {
			t.Errorf("%d %s:\ngot %s with %d tries: %s %s", c.status, c.body, e.Code, f.tries, e.Cause, e.Fix)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-3": 0, "NaN": 0, "2": 2 * time.Second, "1e99": 24 * time.Hour,
		"Mon, 02 Jan 2006 15:04:05 GMT": 0, "Fri, 01 Jan 2500 00:00:00 GMT": 24 * time.Hour,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}); got != want {
			t.Errorf("%q: got %v, want %v", value, got, want)
		}
	}
	if got := retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}); got != 20*time.Millisecond {
		t.Errorf("got %v, want the finer of the two headers", got)
	}
}

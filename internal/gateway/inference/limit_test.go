package inference

import (
	"strings"
	"testing"
)

func TestRequestsAreFittedToTheBudget(t *testing.T) {
	const thinking = `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999},"context_management":{}`
	for _, c := range []struct {
		protocol   string
		allowed    int
		sent, want string
	}{
		{"responses", 500, ``, `"store":false,"max_output_tokens":500`},
		{"responses", 500, `"max_output_tokens":9000,"store":true,"service_tier":"priority"`, `"max_output_tokens":500,"store":false`},
		{"chat", 500, ``, `"max_tokens":500`},
		{"chat", 500, `"max_tokens":100,"service_tier":"flex"`, `"max_tokens":100,"service_tier":"flex"`},
		{"chat", 500, `"max_tokens":-1`, `"max_tokens":500`},
		{"chat", 500, `"max_tokens":"9000","max_completion_tokens":9e9`, `"max_tokens":500,"max_completion_tokens":500`},
		{"chat", 500, `"stream":true`, `"stream":true,"stream_options":{"include_usage":true},"max_tokens":500`},
		{"chat", 500, `"stream":true,"stream_options":{"Include_Usage":false}`, `"stream":true,"stream_options":{"include_usage":true},"max_tokens":500`},
		{"chat", 4000, `"reasoning":{"max_tokens":8000}`, `"reasoning":{"max_tokens":3000},"max_tokens":4000`},
		{"anthropic", 64000, thinking, thinking},
		{"anthropic", 4000, thinking, `"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":3000},"context_management":{}`},
		{"anthropic", 1025, thinking, `"max_tokens":1025,"thinking":{"type":"enabled","budget_tokens":1024},"context_management":{}`},
		{"anthropic", 1024, thinking, `"max_tokens":1024`},
		{"anthropic", 500, `"max_tokens":9000,"thinking":{"type":"adaptive"},"speed":"fast"`, `"max_tokens":500,"thinking":{"type":"adaptive"}`},
		{"gemini", 500, ``, `"generationConfig":{"maxOutputTokens":500}`},
		{"gemini", 500, `"generation_config":{"topK":4,"max_output_tokens":9000}`, `"generationConfig":{"topK":4,"maxOutputTokens":500}`},
	} {
		r := newRig(t, c.protocol, nil)
		r.change(func() { r.allowed = c.allowed })
		if got := r.wantSent(r.post(r.with(c.sent))); got != r.with(c.want) {
			t.Errorf("%s with %d tokens: %s became %s", c.protocol, c.allowed, c.sent, got)
		}
	}
}

func TestSeveralRepliesAreRefused(t *testing.T) {
	cases{"chat": {`"n":2`, `"n":"2"`}, "gemini": {`"generationConfig":{"candidateCount":2}`, `"generation_config":{"candidate_count":8}`}}.
		each(t, deniedDespiteTheGrant("several replies"))
	cases{"chat": {`"best_of":4`, `"n_predict":-1`}, "responses": {`"max_tokens":9000`}}.each(t, deniedDespiteTheGrant("output limit"))
}

func TestOversizedRequestsAreRefused(t *testing.T) {
	r := newRig(t, "chat", nil)
	r.buffered.Store(mostBuffered - 1000) // as if others were under way
	r.wantDenied(r.post(r.with(`"user":"`+strings.Repeat("a", 1000)+`"`)), "MiB")
	r.wantSent(r.post(r.with("")))
}

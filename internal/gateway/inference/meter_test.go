package inference

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

func metered(protocol string, reply io.Reader) Usage {
	var result Result
	body := newMeteredBody(&http.Response{Body: io.NopCloser(reply)}, protocol, func(r Result) { result = r })
	_, _ = io.Copy(io.Discard, body)
	return result.Usage
}

func events(data ...string) string { return "data: " + strings.Join(data, "\r\n\r\ndata: ") + "\n\n" }

func TestMeter(t *testing.T) {
	const (
		responses = `"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":60},"output_tokens":7,"output_tokens_details":{"reasoning_tokens":5}}`
		chat      = `"usage":{"prompt_tokens":100,"completion_tokens":7,"total_tokens":107,"prompt_tokens_details":{"cached_tokens":60}}`
		gemini    = `"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":2,"thoughtsTokenCount":5}`
		opening   = `{"message":{"usage":{"input_tokens":40,"cache_read_input_tokens":60,"output_tokens":1}}}`
	)
	whole := Usage{Input: 40, Output: 7, CacheRead: 60, Reported: true}
	for _, c := range []struct {
		about, protocol, reply string
		want                   Usage
	}{
		{"plain", "responses", "\n{\n\n" + responses + "}", whole},
		{"plain", "chat", `{"choices":[{}],` + chat + "}", whole},
		{"plain", "anthropic", `{"usage":{"input_tokens":40,"cache_read_input_tokens":60,"output_tokens":7}}`, whole},
		{"plain", "gemini", "{" + gemini + "}", whole},
		{"an array", "gemini", `[{"usageMetadata":{"promptTokenCount":100}},{` + gemini + "}]", whole},
		{"streamed", "responses", events(`{"response":{"usage":null}}`, `{"response":{`+responses+"}}"), whole},
		{"streamed", "chat", events(`{"usage":null}`, "{"+chat+"}", `{"usage":{}}`, "[DONE]"), whole},
		{"streamed", "anthropic", events(opening, `{"delta":{},"usage":{"input_tokens":null,"output_tokens":7}}`), whole},
		{"running totals", "gemini", events("{"+gemini+"}", "{"+gemini+"}"), whole},
		{"cut short", "anthropic", events(opening), Usage{Input: 40, Output: 1, CacheRead: 60}},
		{"reasoning in the total alone", "chat", `{"usage":{"prompt_tokens":100,"completion_tokens":2,"total_tokens":107,"prompt_cache_hit_tokens":60}}`, whole},
		{"after a malformed event", "chat", events(`{"a":{"b":"`, "{"+chat+"}"), whole},
		{"in a comment", "chat", ": and {" + chat + "}\n\n", Usage{}},
		{"in the model's text", "chat", `{"text":"\\\"{` + strings.ReplaceAll(chat, `"`, `\"`) + `}"}`, Usage{}},
		{"in a tool's input", "anthropic", `{"content":[{"input":{"usage":{"output_tokens":1}}}]}`, Usage{}},
		{"a refund", "chat", `{"usage":{"prompt_tokens":-5,"completion_tokens":1}}`, Usage{}},
		{"an overflow", "chat", `{"usage":{"prompt_tokens":9223372036854775807}}`, Usage{}},
	} {
		for _, reader := range []io.Reader{strings.NewReader(c.reply), iotest.OneByteReader(strings.NewReader(c.reply))} {
			if got := metered(c.protocol, reader); got != c.want {
				t.Errorf("%s, %s: got %+v, want %+v", c.protocol, c.about, got, c.want)
			}
		}
	}
}

func FuzzNoReplyRefundsTokens(f *testing.F) {
	f.Add(events(`{"usage":{"prompt_tokens":1,"prompt_tokens_details":{"cached_tokens":9}}}`))
	f.Add(`}}{"response":{"usage":{"input_tokens":3}}}`)
	f.Fuzz(func(t *testing.T, reply string) {
		for protocol := range inferencePaths {
			if u := metered(protocol, strings.NewReader(reply)); min(u.Input, u.Output, u.CacheRead, u.CacheWrite) < 0 {
				t.Errorf("%s: %+v", protocol, u)
			}
		}
	})
}

package conformance

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

func TestChatPutsLooseCallsTogether(t *testing.T) {
	piece := func(fields, name, arguments string) string {
		return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%q}}`, fields, name, arguments)
	}
	const (
		one, two     = `{"n":1}`, `{"n":2}`
		first, other = `"index":0,"id":"a",`, `"index":1,"id":"b",`
		both, single = "read" + one + " read" + two, "read" + one
	)
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"whole, in one chunk":        {[]string{piece(first, "read", one) + "," + piece(other, "read", two)}, both},
		"interleaved":                {[]string{piece(first, "read", `{"n"`), piece(other, "read", `{"n"`), piece(`"index":0,`, "", ":1}"), piece(`"index":1,`, "", ":2}")}, both},
		"interleaved by id":          {[]string{piece(`"id":"a",`, "read", `{"n"`), piece(`"id":"b",`, "read", `{"n"`), piece(`"id":"a",`, "", ":1}"), piece(`"id":"b",`, "", ":2}")}, both},
		"no ids":                     {[]string{piece(`"index":0,`, "read", one), piece(`"index":1,`, "read", two)}, both},
		"no indexes":                 {[]string{piece(`"id":"a",`, "read", `{"n"`), piece("", "", ":1}"), piece(`"id":"b",`, "read", ""), piece("", "", two)}, both},
		"neither":                    {[]string{piece("", "read", one), piece("", "read", two)}, both},
		"neither, in pieces":         {[]string{piece("", "read", ""), piece("", "", one), piece("", "read", ""), piece("", "", two)}, both},
		"neither, without arguments": {[]string{piece("", "clock", ""), piece("", "read", one)}, "clock{} " + single},
		"every index 0":              {[]string{piece(first, "read", one), piece(`"index":0,"id":"b",`, "read", two)}, both},
		"one id for all":             {[]string{piece(first, "read", one), piece(first, "read", two)}, both},
		"a new id in each piece":     {[]string{piece(first, "read", `{"n"`), piece(`"index":0,"id":"b",`, "", ":1}")}, single},
		"the name in each piece":     {[]string{piece(first, "read", `{"n"`), piece(first, "read", ":1}"), piece(first, "read", "")}, single},
		"the name in pieces":         {[]string{piece(first, "re", ""), piece(`"index":0,`, "ad", one)}, single},
		"empty arguments first":      {[]string{piece(first, "read", "{}"), piece(`"index":0,`, "", one)}, single},
		"all again at the end":       {[]string{piece(first, "read", one), piece(first, "read", one)}, single},
		"an object for arguments":    {[]string{`{"function":{"name":"read","arguments":` + one + `}}`}, single},
		"nulls and an empty piece":   {[]string{`{"index":0,"id":null,"function":{"name":"clock","arguments":null}}`, `{"index":1}`}, "clock{}"},
	} {
		t.Run(name, func(t *testing.T) {
			var events, got []string
			for _, p := range c.pieces {
				events = append(events, `{"choices":[{"delta":{"tool_calls":[`+p+`]}}]}`)
			}
			r := named("chat").replaying(t, append(events, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...)
			ids := map[string]bool{"": true}
			for _, call := range r.mustAsk(t, offering()).Calls {
				got, ids[call.ID] = append(got, call.Name+call.Arguments), true
			}
			if strings.Join(got, " ") != c.want || len(ids) != len(got)+1 {
				t.Errorf("got %q with the IDs %v", got, ids)
			}
		})
	}
}

func TestACutReplyDropsEveryUnfinishedCall(t *testing.T) {
	r := named("chat").replaying(t, `{"choices":[{"finish_reason":"length","delta":{"tool_calls":[`+
		`{"index":0,"function":{"name":"read","arguments":"{\"a"}},{"index":1,"function":{"name":"read","arguments":"{\"b"}}]}}]}`)
	if reply := r.mustAsk(t, offering()); reply.Calls != nil || !reply.Truncated {
		t.Errorf("got %+v", reply)
	}
}

func TestWhatAServerWantsOfToolTurnsIsLearned(t *testing.T) {
	for _, c := range []struct {
		provider, message, piece string
		wanted                   bool
	}{
		{"chat", "Missing `reasoning_content` field in the assistant message", `"reasoning_content"`, true},
		{"chat", "Function call is missing a thought_signature in functionCall parts.", "skip_thought_signature_validator", true},
		{"chat", "Unexpected role 'user' after role 'tool'", "(no text)", true},
		{"responses", "Encrypted content is not supported with this model.", "reasoning.encrypted_content", false},
	} {
		t.Run(c.message, func(t *testing.T) {
			no := scripted.Step{Status: 400, ErrorMessage: c.message}
			r, req := named(c.provider).script(t, no, done, no), answered(offering(), model.Reply{Calls: []model.ToolCall{readCall}}, "Text.")
			req.Messages[2].Text = "Hurry."
			r.mustAsk(t, req)
			if _, err := r.ask(t, req); err == nil || len(r.calls) != 3 { // One that keeps objecting is not asked for ever.
				t.Fatalf("got %v after %d calls", err, len(r.calls))
			}
			for i, call := range r.calls {
				if bytes.Contains(call.Body, []byte(c.piece)) != (c.wanted == (i > 0)) {
					t.Errorf("call %d: %s", i, call.Body)
				}
			}
		})
	}
}

func TestACutThatTheServerCallsCompleteShowsInTheCount(t *testing.T) {
	for _, name := range []string{"chat", "responses"} {
		for used, cut := range map[int64]bool{99: false, 100: true} {
			step, req := calling(clockCall, model.ToolCall{Name: "read", Arguments: `{"path": "ma`}), offering()
			step.Usage, req.MaxOutput = &scripted.Usage{Output: used}, 100
			if reply := named(name).script(t, step).mustAsk(t, req); reply.Truncated != cut || (len(reply.Calls) == 1) != cut {
				t.Errorf("%s after %d tokens: got %+v", name, used, reply)
			}
		}
	}
}

package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

var (
	readCall  = model.ToolCall{ID: "call_r", Name: "read", Arguments: `{"lines":[1,2],"path":"a <b> \"世界\".go"}`}
	clockCall = model.ToolCall{ID: "call_c", Name: "clock", Arguments: `{}`}
)

func offering() model.Request {
	req := saying("Go")
	req.Tools = []model.Tool{
		{Name: "read", Description: "Read a file.", Parameters: json.RawMessage(
			`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}`)},
		{Name: "clock", Description: "Tell the time."},
	}
	return req
}

// answered returns the conversation with the reply, and the same result for each of its calls.
func answered(req model.Request, reply model.Reply, result string) model.Request {
	answer := model.Message{Role: model.User}
	for _, call := range reply.Calls {
		answer.Results = append(answer.Results, model.ToolResult{ID: call.ID, Name: call.Name, Text: result})
	}
	req.Messages = append(slices.Clone(req.Messages), model.Message{Role: model.Assistant, Text: reply.Text, Calls: reply.Calls, Opaque: reply.Opaque}, answer)
	return req
}

func calling(calls ...model.ToolCall) scripted.Step { return scripted.Step{Calls: calls} }

var done = scripted.Step{Text: "Done."}

func (r *rig) lastSeen() scripted.Seen {
	seen := r.server.Requests()
	return seen[len(seen)-1]
}

func TestCallsAndResultsMakeTheRoundTrip(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		calls := []model.ToolCall{readCall, clockCall}
		r, req := p.script(t, scripted.Step{Text: "Looking.", Calls: calls}, done), offering()
		reply := r.mustAsk(t, req)
		if diff := cmp.Diff(model.Reply{Text: "Looking.", Calls: calls}, reply); diff != "" {
			t.Fatal(diff)
		}
		if want := len("read" + readCall.Arguments + "clock{}"); r.callBytes != want {
			t.Errorf("progress saw %d bytes of calls, want %d", r.callBytes, want)
		}
		seen := r.lastSeen()
		for _, piece := range []string{`"Read a file."`, `"required":["path"]`, `"additionalProperties":false`, `"properties":{}`} {
			if !bytes.Contains(seen.Body, []byte(piece)) || !slices.Equal(seen.Tools, []string{"read", "clock"}) {
				t.Errorf("got the tools %q, want %s in %s", seen.Tools, piece, seen.Body)
			}
		}

		req = answered(req, reply, "")
		req.Messages[2].Text, req.Messages[2].Results = "Hurry.", []model.ToolResult{{ID: "call_c", Text: "No clock.", Failed: true}, {ID: "call_r", Text: awkward}}
		r.mustAsk(t, req)
		want := []scripted.SeenMessage{{Role: "user", Text: "Go"}, {Role: "assistant", Text: "Looking.", Calls: calls}, {
			Role: "user", Text: "Hurry.",
			Results: []model.ToolResult{{ID: "call_r", Name: "read", Text: awkward}, {ID: "call_c", Name: "clock", Text: "No clock.", Failed: true}},
		}}
		if diff := cmp.Diff(want, r.lastSeen().Messages); diff != "" {
			t.Error(diff)
		}
	})
}

func TestABadCallReachesTheCallerAndDoesNotEndTheConversation(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		bad := model.ToolCall{ID: "functions.read:0", Name: "functions.read", Arguments: `{"path": oops`}
		r, req := p.script(t, scripted.Step{Text: " \n", Calls: []model.ToolCall{bad, {Name: "clock"}}}, done), offering()
		reply := r.mustAsk(t, req)
		if p.name == "gemini" { // Its protocol cannot carry malformed arguments.
			bad.Arguments = "{}"
		}
		if len(reply.Calls) != 2 || reply.Calls[0] != bad || reply.Calls[1].Arguments != "{}" {
			t.Fatalf("got %+v", reply.Calls)
		}
		r.mustAsk(t, answered(req, reply, ""))
		if seen := r.lastSeen().Messages; seen[1].Text != "" || seen[2].Text != "" || seen[2].Results[0].Text != "(no output)" {
			t.Errorf("got %+v", seen)
		}
	})
}

func TestIDsAreNewToTheConversation(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, calling(readCall, readCall), calling(readCall), done), offering()
		for _, want := range []int{2, 1, 0} { // The server refuses an ID that is used twice.
			reply := r.mustAsk(t, req)
			if req = answered(req, reply, "Text."); len(reply.Calls) != want {
				t.Fatalf("got %+v, want %d calls", reply.Calls, want)
			}
		}
	})
}

func TestACutReplyHoldsNoHalfCall(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		// The half of the second parses, as when a server closes the brackets. That of the third is empty.
		for _, arguments := range []string{readCall.Arguments, `{"a":1}       `, " "} {
			step := calling(clockCall, model.ToolCall{Name: "read", Arguments: arguments})
			step.Truncated = true
			reply := p.script(t, step).mustAsk(t, offering())
			if diff := cmp.Diff(model.Reply{Calls: []model.ToolCall{clockCall}, Truncated: true}, reply); diff != "" {
				t.Errorf("%q: %s", arguments, diff)
			}
		}
	})
}

func TestTheCallsOfAFailedTryAreVoid(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		broken := scripted.Step{Calls: []model.ToolCall{clockCall, readCall}, EndEarly: true}
		r := p.script(t, broken, calling(model.ToolCall{Arguments: "{}"}), calling(readCall))
		if reply := r.mustAsk(t, offering()); !slices.Equal(reply.Calls, []model.ToolCall{readCall}) || len(r.causes) != 2 {
			t.Errorf("got %+v after %q", reply.Calls, r.causes)
		}
	})
}

// The server never ends the reply, so progress has to come while it is under way.
func TestEndlessCallsCanBeCutOff(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, tooMuch := p.script(t, scripted.Step{Calls: []model.ToolCall{readCall, readCall}, Stall: true}), errors.New("too much")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		reply, err := r.client.Complete(ctx, offering(), model.Progress{Other: func(int) { cancel(tooMuch) }})
		if !errors.Is(err, tooMuch) || reply.Calls != nil {
			t.Errorf("got %+v and %v", reply, err)
		}
	})
}

func TestARefusalOfToolsSaysSo(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		for _, c := range []struct {
			status        int
			message, code string
		}{
			{400, "library/gemma3:latest does not support tools", "no_tools"},
			{500, "tools param requires --jinja flag", "no_tools"},
			{400, `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`, "no_tools"},
			{404, "No endpoints found that support tool use.", "no_tools"},
			{400, "Function calling is not enabled for models/gemma-3", "no_tools"},
			{400, "Invalid schema in tools[0]: 'oneOf' is not supported.", "provider_error"},
		} {
			r := p.script(t, scripted.Step{Status: c.status, ErrorMessage: c.message})
			if _, err := r.ask(t, offering()); !fault.Is(err, c.code) || len(r.calls) != 1 || !strings.Contains(err.Error(), c.message) {
				t.Errorf("%+v: got %v after %d calls", c, err, len(r.calls))
			}
		}
	})
}

func TestAnUnfitToolIsNotSent(t *testing.T) {
	for _, tool := range []model.Tool{{}, {Name: "read file"}, {Name: "read", Parameters: json.RawMessage(`{"type":`)}} {
		r, req := named("chat").script(t, done), saying("Go")
		req.Tools = []model.Tool{tool}
		if _, err := r.ask(t, req); !fault.Is(err, "bad_tool") || len(r.calls) != 0 {
			t.Errorf("%+v: got %v", tool, err)
		}
	}
}

func TestResultsCountTowardsTheWindow(t *testing.T) {
	r := named("chat").script(t, done)
	req := answered(offering(), model.Reply{Calls: []model.ToolCall{readCall}}, strings.Repeat("7", 250_000))
	if _, err := r.ask(t, req); !fault.Is(err, "context_too_long") {
		t.Errorf("got %v", err)
	}
}

func TestArgumentsAndResultsAreMasked(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		arguments, _ := json.Marshal(map[string]string{"signature": password})
		r := p.script(t, done)
		r.mustAsk(t, answered(offering(), model.Reply{Calls: []model.ToolCall{{ID: "a", Name: "read", Arguments: string(arguments)}}}, password))
		seen := r.lastSeen().Messages
		if seen[1].Calls[0].Arguments != `{"signature":"[masked]"}` || seen[2].Results[0].Text != "[masked]" {
			t.Errorf("got %+v", seen)
		}
	})
}

func TestCacheMarksMoveWithTheConversation(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, calling(readCall), calling(readCall), calling(readCall), done), offering()
		for _, result := range []string{"First", "Second", "Third", "Unsent"} {
			req = answered(req, r.mustAsk(t, req), result)
		}
		type wire struct {
			Tools, System, Input, Contents json.RawMessage
			Messages                       []json.RawMessage
			Key                            string `json:"prompt_cache_key"`
		}
		var before, last wire
		if err := errors.Join(json.Unmarshal(r.calls[2].Body, &before), json.Unmarshal(r.calls[3].Body, &last)); err != nil {
			t.Fatal(err)
		}
		grows := func(a, b json.RawMessage) bool { return bytes.HasPrefix(b, bytes.TrimSuffix(a, []byte("]"))) }
		if before.Key != last.Key || !bytes.Equal(before.Tools, last.Tools) || !grows(before.Input, last.Input) || !grows(before.Contents, last.Contents) {
			t.Errorf("the prefix changed:\n%s\n%s", r.calls[2].Body, r.calls[3].Body)
		}
		if p.cacheMark != "cache_control" {
			return
		}
		var marked []string
		for _, piece := range append([]json.RawMessage{last.System}, last.Messages...) {
			for _, text := range []string{"Be brief.", "Go", "First", "Second", "Third"} {
				if bytes.Contains(piece, []byte(text)) && bytes.Contains(piece, []byte(p.cacheMark)) {
					marked = append(marked, text)
				}
			}
		}
		if !slices.Equal(marked, []string{"Be brief.", "Second", "Third"}) || bytes.Contains(last.Tools, []byte(p.cacheMark)) != (p.name == "anthropic") {
			t.Errorf("got marks on %q in %s", marked, r.calls[3].Body)
		}
	})
}

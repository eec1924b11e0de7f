package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"drydock/internal/model"
	"drydock/internal/model/scripted"
)

const thoughts = "I should read the file before I change it."

var thinking = scripted.Step{Reasoning: thoughts, Text: "Looking.", Calls: []model.ToolCall{readCall, clockCall}}

// carried returns the form in which a provider wants the thoughts back.
func (p provider) carried() []byte {
	if p.name == "chat" || p.name == "azure-versioned" {
		return []byte(thoughts)
	}
	return []byte(scripted.Signature(thoughts))
}

func TestReasoningGoesBackIntact(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, thinking, done), offering()
		r.secret = scripted.Signature(thoughts)[4:16] // as when a signature happens to look like a key
		r.mustAsk(t, answered(req, r.mustAsk(t, req), "Text."))
		if len(r.calls) != 2 || !bytes.Contains(r.lastSeen().Body, p.carried()) {
			t.Errorf("got %d calls, the last with %s", len(r.calls), r.lastSeen().Body)
		}
	})
}

func TestATurnIsAcceptedWithoutItsOwnReasoning(t *testing.T) {
	eachProvider(t, func(t *testing.T, from provider) {
		reply := from.script(t, thinking).mustAsk(t, offering())
		for _, to := range providers {
			opaques := []string{reply.Opaque}
			if to.name == from.name {
				opaques = []string{"", "?", reply.Opaque[:len(reply.Opaque)-5]}
			}
			for _, opaque := range opaques {
				r := to.script(t, done)
				r.mustAsk(t, answered(offering(), model.Reply{Calls: reply.Calls, Opaque: opaque}, "Text."))
				if len(r.calls) != 1 || bytes.Contains(r.calls[0].Body, from.carried()) {
					t.Errorf("%s with %q: %d calls, the first with %s", to.name, opaque, len(r.calls), r.calls[0].Body)
				}
			}
		}
	})
}

func TestRefusedReasoningIsDroppedForGood(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		no := scripted.Step{Status: 400, ErrorMessage: "Invalid `signature` in `thinking` block"}
		r, req := p.script(t, thinking, no, done, no), offering()
		req = answered(req, r.mustAsk(t, req), "Text.")
		r.mustAsk(t, req)
		if _, err := r.ask(t, req); err == nil || len(r.calls) != 4 { // With nothing left to drop, it is an error.
			t.Fatalf("got %v after %d calls", err, len(r.calls))
		}
		for i, call := range r.calls {
			if bytes.Contains(call.Body, p.carried()) != (i == 1) {
				t.Errorf("call %d: %s", i, call.Body)
			}
		}
	})
}

func TestASecretInReasoningIsMaskedAndTheConversationGoesOn(t *testing.T) {
	eachProvider(t, func(t *testing.T, p provider) {
		r, req := p.script(t, scripted.Step{Reasoning: "It is " + password, Calls: thinking.Calls}, done), offering()
		r.mustAsk(t, answered(req, r.mustAsk(t, req), "Text."))
		for _, call := range r.calls {
			if bytes.Contains(call.Body, []byte("decoy")) {
				t.Errorf("got %s", call.Body)
			}
		}
	})
}

// replaying answers every request with these events.
func (p provider) replaying(t *testing.T, events ...string) *rig {
	kind := regexp.MustCompile(`^\{"type":"([\w.]+)"`)
	return p.handle(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, event := range events {
			if name := kind.FindStringSubmatch(event); name != nil {
				fmt.Fprintf(w, "event: %s\n", name[1])
			}
			fmt.Fprintf(w, "data: %s\n\n", event)
		}
	})
}

func TestReasoningKeepsItsPlaceInTheTurn(t *testing.T) {
	start := func(i int, block string) string {
		return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block)
	}
	item := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	for name, events := range map[string][]string{
		"anthropic": {
			start(0, `{"type":"thinking","thinking":"","signature":"place1"}`),
			start(1, `{"type":"text","text":""}`), `{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"place2"}}`,
			start(2, `{"type":"redacted_thinking","data":"place3"}`), start(3, `{"type":"tool_use","id":"a","name":"read","input":{"path":"place4"}}`),
			start(4, `{"type":"thinking","thinking":"","signature":"place5"}`), start(5, `{"type":"tool_use","id":"b","name":"place6","input":{}}`),
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`,
		},
		"responses": {
			item(`{"type":"reasoning","id":"r","encrypted_content":"place1"}`),
			`{"type":"response.output_text.delta","delta":"Hi"}`, item(`{"type":"message","phase":"place2"}`),
			item(`{"type":"reasoning","id":"s","encrypted_content":"place3"}`), item(`{"type":"function_call","call_id":"a","name":"place4","arguments":"{}"}`),
			item(`{"type":"reasoning","id":"t","encrypted_content":"place5"}`), item(`{"type":"function_call","call_id":"b","name":"place6","arguments":"{}"}`),
			item(`{"type":"reasoning","id":"u","encrypted_content":"place7"}`), `{"type":"response.completed"}`,
		},
		"chat": {`{"choices":[{"finish_reason":"stop","delta":{"tool_calls":[` +
			`{"id":"a","function":{"name":"place1"},"extra_content":{"google":{"thought_signature":"place2"}}},{"id":"b","function":{"name":"place3"}}],` +
			`"reasoning_details":[{"type":"reasoning.encrypted","data":"place4"},{"type":"reasoning.text","text":"place5"},{"type":"reasoning.text","text":"place6"}]}}]}`},
	} {
		r, req := named(name).replaying(t, events...), offering()
		r.mustAsk(t, answered(req, r.mustAsk(t, req), "Text."))
		got := regexp.MustCompile(`place\d`).FindAllString(string(r.calls[1].Body), -1)
		if !slices.Equal(got, strings.Fields("place1 place2 place3 place4 place5 place6")) {
			t.Errorf("%s: got %q in %s", name, got, r.calls[1].Body)
		}
	}
}

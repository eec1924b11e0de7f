package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"drydock/internal/model"
)

// chatState is a turn's Opaque: reasoning, under each name that servers have for it.
type chatState struct {
	ReasoningContent string                  `json:"reasoning_content,omitempty"`
	Reasoning        string                  `json:"reasoning,omitempty"`
	Details          []map[string]any        `json:"reasoning_details,omitempty"` // OpenRouter
	CallExtras       map[int]json.RawMessage `json:"call_extras,omitempty"`       // Gemini's signatures
}

// callPiece is read here because the SDK's type cannot tell a missing index
// from 0, nor hold arguments that come as an object.
type callPiece struct {
	Index    *int
	ID       string
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	Extra json.RawMessage `json:"extra_content"`
}

func (p callPiece) arguments() string {
	var text string
	if json.Unmarshal(p.Function.Arguments, &text) != nil {
		return string(p.Function.Arguments)
	}
	return text
}

type growingCall struct {
	index     *int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

// chatTurn puts together the calls and reasoning of a reply from its deltas.
type chatTurn struct {
	calls                       []*growingCall
	latest                      *growingCall
	reasoningContent, reasoning strings.Builder
	details                     []map[string]any
}

// add takes in a delta, and returns how many bytes of calls it held.
func (t *chatTurn) add(rawDelta string) (callBytes int) {
	var delta struct {
		chatState
		Calls []callPiece `json:"tool_calls"`
	}
	_ = json.Unmarshal([]byte(rawDelta), &delta) // It keeps the fields that fit.
	t.reasoningContent.WriteString(delta.ReasoningContent)
	t.reasoning.WriteString(delta.Reasoning)
	for _, detail := range delta.Details {
		t.addDetail(detail)
	}
	for _, piece := range delta.Calls {
		callBytes += t.addPiece(piece)
	}
	return callBytes
}

func (t *chatTurn) addPiece(p callPiece) (newBytes int) {
	name, arguments := p.Function.Name, p.arguments()
	call := t.continuedBy(p)
	if call == nil {
		if p.ID == "" && name == "" && arguments == "" {
			return 0
		}
		call = &growingCall{index: p.Index}
		t.calls = append(t.calls, call)
	}
	if call.isRestartedBy(arguments) { // Some servers open with {}, and some close by repeating it all.
		call.arguments = nil
	}
	if name == call.name { // Some repeat it in every piece.
		name = ""
	}
	call.id, call.name, call.arguments = cmp.Or(call.id, p.ID), call.name+name, append(call.arguments, arguments...)
	if bytes.HasPrefix(p.Extra, []byte("{")) {
		call.extra = p.Extra
	}
	t.latest = call
	return len(name) + len(arguments)
}

// continuedBy returns the call that a piece belongs to, or nil if it begins one.
// No field can be relied on: indexes may be missing or all 0, and IDs missing,
// all alike or new in every piece.
func (t *chatTurn) continuedBy(p callPiece) *growingCall {
	call := t.addressedBy(p)
	name := p.Function.Name
	if call == nil || name == "" || call.name == "" {
		return call
	}
	sameID := p.ID != "" && p.ID == call.id
	switch {
	case p.ID != "" && !sameID:
		return nil
	case name != call.name: // Only a name that comes in pieces goes on.
		if len(call.arguments) > 0 || call.id == "" {
			return nil
		}
	case p.ID == "" && call.id == "" && p.arguments() == "" && json.Valid(call.arguments):
		return nil
	case call.isRestartedBy(p.arguments()):
		if sofar := string(call.arguments); !sameID || sofar != "{}" && sofar != p.arguments() {
			return nil
		}
	}
	return call
}

// addressedBy goes by a piece's index, or else by its ID, or else takes the latest call.
func (t *chatTurn) addressedBy(p callPiece) *growingCall {
	for _, c := range slices.Backward(t.calls) {
		if p.Index != nil && c.index != nil && *c.index == *p.Index || p.Index == nil && p.ID != "" && c.id == p.ID {
			return c
		}
	}
	if p.Index != nil {
		return nil
	}
	return t.latest
}

// isRestartedBy reports whether the arguments are whole, and more opens them anew.
func (c *growingCall) isRestartedBy(more string) bool {
	return strings.HasPrefix(more, "{") && json.Valid(c.arguments)
}

// addDetail joins the pieces of a block of reasoning, since its signature is for the whole.
func (t *chatTurn) addDetail(piece map[string]any) {
	kind, _ := piece["type"].(string)
	field := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	if piece == nil {
		return
	}
	if field == "" || len(t.details) == 0 || !continuesDetail(t.details[len(t.details)-1], piece) {
		t.details = append(t.details, piece)
		return
	}
	last := t.details[len(t.details)-1]
	sofar, _ := last[field].(string)
	more, _ := piece[field].(string)
	last[field] = sofar + more
	if signature, _ := piece["signature"].(string); signature != "" {
		last["signature"] = signature
	}
}

func continuesDetail(last, piece map[string]any) bool {
	signature, _ := last["signature"].(string)
	lastIndex, _ := last["index"].(float64)
	index, _ := piece["index"].(float64)
	return signature == "" && lastIndex == index && last["type"] == piece["type"]
}

// finish leaves out the call that a cut reply was writing, even if it parses:
// some servers close its brackets.
func (t *chatTurn) finish(truncated bool) (calls []model.ToolCall, opaque string) {
	if truncated {
		t.calls = slices.DeleteFunc(t.calls, func(c *growingCall) bool { return c == t.latest })
	}
	state := chatState{t.reasoningContent.String(), t.reasoning.String(), t.details, map[int]json.RawMessage{}}
	for i, c := range t.calls {
		calls = append(calls, model.ToolCall{ID: c.id, Name: c.name, Arguments: string(c.arguments)})
		if c.extra != nil {
			state.CallExtras[i] = c.extra
		}
	}
	if opaque = model.EncodeOpaque(state); opaque == "{}" {
		return calls, ""
	}
	return calls, opaque
}

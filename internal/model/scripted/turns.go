package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"drydock/internal/model"
)

// turn is a message in any protocol, or an item of the Responses protocol.
type turn struct {
	Role           string
	Content, Parts content

	// Chat Completions
	ToolCalls []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
	ToolCallID       string `json:"tool_call_id"`
	ReasoningDetails []part `json:"reasoning_details"`

	// Responses
	Type, Name, Arguments string
	CallID                string `json:"call_id"`
	Output                content
	EncryptedContent      string `json:"encrypted_content"`
}

type part struct {
	Type, Text string
	ImageURL   any `json:"image_url"`
	Source     any
	InlineData any

	// Anthropic
	ID, Name, Thinking, Signature string
	Input                         json.RawMessage
	ToolUseID                     string `json:"tool_use_id"`
	IsError                       bool   `json:"is_error"`
	Content                       content

	// Gemini
	ThoughtSignature string
	FunctionCall     *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID, Name string
		Response struct{ Output, Error string }
	}
}

// content is a list of parts, which may be written as one string.
type content []part

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]part)(c))
	}
	if text != "" {
		*c = content{{Text: text}}
	}
	return nil
}

func (c content) text() string {
	var text strings.Builder
	for _, p := range c {
		text.WriteString(p.Text)
	}
	return text.String()
}

// add appends a turn. Where a protocol spreads one over several, they are joined again.
func (s *Seen) add(t turn) error {
	if t.Type == "reasoning" || t.Type == "additional_tools" {
		return nil
	}
	m, err := t.seen()
	var last SeenMessage
	if len(s.Messages) > 0 {
		last = s.Messages[len(s.Messages)-1]
	}
	switch {
	case err != nil:
		return err
	case m.Role == "system" || m.Role == "developer":
		s.System += m.Text
	case m.Text == "" && m.Images+len(m.Calls)+len(m.Results) == 0:
		return errors.New("a message is empty")
	case m.Role == last.Role && (t.Type == "function_call" || len(last.Results) > 0 && last.Text == ""):
		s.Messages[len(s.Messages)-1] = SeenMessage{
			m.Role, last.Text + m.Text, last.Images + m.Images, append(last.Calls, m.Calls...), append(last.Results, m.Results...),
		}
	default:
		s.Messages = append(s.Messages, m)
	}
	return nil
}

func (t turn) seen() (SeenMessage, error) {
	m := SeenMessage{Role: t.Role}
	switch {
	case t.Type == "function_call":
		return SeenMessage{Role: "assistant", Calls: []model.ToolCall{{ID: t.CallID, Name: t.Name, Arguments: t.Arguments}}}, nil
	case t.Type == "function_call_output":
		return markedResult(t.CallID, t.Output), nil
	case t.Role == "tool":
		return markedResult(t.ToolCallID, t.Content), nil
	case t.Role == "model":
		m.Role = "assistant"
	}
	for _, call := range t.ToolCalls {
		m.Calls = append(m.Calls, model.ToolCall{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	for _, p := range slices.Concat(t.Content, t.Parts) {
		if err := m.addPart(p); err != nil {
			return m, err
		}
	}
	return m, nil
}

func markedResult(id string, output content) SeenMessage {
	text, failed := strings.CutPrefix(output.text(), model.FailurePrefix)
	return SeenMessage{Role: "user", Results: []model.ToolResult{{ID: id, Text: text, Failed: failed}}}
}

func (m *SeenMessage) addPart(p part) error {
	isEmptyText := func(p part) bool { return p.Type == "text" && strings.TrimSpace(p.Text) == "" }
	switch call, response := p.FunctionCall, p.FunctionResponse; {
	case isEmptyText(p) || slices.ContainsFunc(p.Content, isEmptyText):
		return errors.New("text content blocks must be non-empty")
	case p.ImageURL != nil || p.Source != nil || p.InlineData != nil:
		m.Images++
	case p.Type == "tool_use":
		m.Calls = append(m.Calls, model.ToolCall{ID: p.ID, Name: p.Name, Arguments: asWritten(p.Input)})
	case p.Type == "tool_result":
		m.Results = append(m.Results, model.ToolResult{ID: p.ToolUseID, Text: p.Content.text(), Failed: p.IsError})
	case call != nil:
		m.Calls = append(m.Calls, model.ToolCall{ID: call.ID, Name: call.Name, Arguments: cmp.Or(asWritten(call.Args), "{}")})
	case response != nil:
		said := response.Response
		m.Results = append(m.Results, model.ToolResult{ID: response.ID, Name: response.Name, Text: said.Output + said.Error, Failed: said.Error != ""})
	case p.Text == "" && p.Type != "thinking" && p.Type != "redacted_thinking":
		return errors.New("a part is empty")
	}
	m.Text += p.Text
	return nil
}

// asWritten takes out the escapes that SDKs add to arguments for the sake of HTML.
func asWritten(arguments json.RawMessage) string {
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(arguments))
}

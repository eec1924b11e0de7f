package gemini

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"google.golang.org/genai"

	"drydock/internal/model"
)

// unsigned is what Google has a call carry when its signature is lost. It is
// documented in its encoded form.
var unsigned, _ = base64.URLEncoding.DecodeString("skip_thought_signature_validator")

// signatures is a turn's Opaque. Each goes back on the part that it came with.
type signatures struct {
	Text  []byte         `json:",omitempty"`
	Calls map[int][]byte `json:",omitempty"`
}

// turn puts a reply together from its chunks, without the model's thoughts.
type turn struct {
	text   strings.Builder
	calls  []model.ToolCall
	signed signatures
}

func (t *turn) add(content *genai.Content, progress model.Progress) {
	if content == nil {
		return
	}
	for _, part := range content.Parts {
		switch {
		case part == nil:
		case part.FunctionCall != nil:
			progress.Other(t.addCall(part.FunctionCall, part.ThoughtSignature))
		default:
			if len(part.ThoughtSignature) > 0 {
				t.signed.Text = part.ThoughtSignature
			}
			if !part.Thought {
				t.text.WriteString(part.Text)
				progress.Text(part.Text)
			}
		}
	}
}

// addCall takes a whole call: this API streams none in pieces.
func (t *turn) addCall(call *genai.FunctionCall, signature []byte) (size int) {
	if len(signature) > 0 {
		if t.signed.Calls == nil {
			t.signed.Calls = map[int][]byte{}
		}
		t.signed.Calls[len(t.calls)] = signature
	}
	arguments := "{}"
	if call.Args != nil {
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(call.Args) // They were read from JSON.
		arguments = strings.TrimSpace(encoded.String())
	}
	t.calls = append(t.calls, model.ToolCall{ID: call.ID, Name: call.Name, Arguments: arguments})
	return len(call.Name) + len(arguments)
}

func (t *turn) reply(truncated bool) model.Reply {
	reply := model.Reply{Text: t.text.String(), Calls: t.calls, Truncated: truncated}
	if t.signed.Text != nil || t.signed.Calls != nil {
		reply.Opaque = model.EncodeOpaque(t.signed)
	}
	return reply
}

func contents(req model.Request) []*genai.Content {
	var turns []*genai.Content
	for _, m := range req.Messages {
		if m.Role == model.Assistant {
			turns = append(turns, genai.NewContentFromParts(modelParts(m), genai.RoleModel))
			continue
		}
		// Results get a turn of their own: with text beside them, models may answer nothing.
		for _, parts := range [][]*genai.Part{resultParts(m), userParts(m)} {
			if parts != nil {
				turns = append(turns, genai.NewContentFromParts(parts, genai.RoleUser))
			}
		}
	}
	return turns
}

func modelParts(m model.Message) (parts []*genai.Part) {
	signed := model.DecodeOpaque[signatures](m)
	if m.Text != "" {
		parts = append(parts, &genai.Part{Text: m.Text, ThoughtSignature: signed.Text})
	}
	for i, call := range m.Calls {
		part := &genai.Part{FunctionCall: &genai.FunctionCall{ID: call.ID, Name: call.Name}, ThoughtSignature: signed.Calls[i]}
		_ = json.Unmarshal([]byte(call.Arguments), &part.FunctionCall.Args) // The client has made them an object.
		if i == 0 && part.ThoughtSignature == nil {
			part.ThoughtSignature = unsigned
		}
		parts = append(parts, part)
	}
	return parts
}

func resultParts(m model.Message) (parts []*genai.Part) {
	for _, result := range m.Results {
		key := "output"
		if result.Failed {
			key = "error"
		}
		parts = append(parts, &genai.Part{FunctionResponse: &genai.FunctionResponse{
			ID: result.ID, Name: result.Name, Response: map[string]any{key: result.Text},
		}})
	}
	return parts
}

func userParts(m model.Message) (parts []*genai.Part) {
	for _, image := range m.Images {
		parts = append(parts, genai.NewPartFromBytes(image.Data, image.MediaType))
	}
	if m.Text != "" {
		parts = append(parts, genai.NewPartFromText(m.Text))
	}
	return parts
}

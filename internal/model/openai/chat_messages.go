package openai

import (
	"cmp"
	"encoding/json"

	sdk "github.com/openai/openai-go/v3"

	"drydock/internal/model"
)

// unsignedCall is what Google has a call carry when its signature is lost.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

type chatMessage = sdk.ChatCompletionMessageParamUnion

// dialect is what one server wants of a conversation beyond the protocol.
type dialect struct{ marksCache, wantsReasoning, wantsSignatures, wantsAssistantAfterTool bool }

// messages uses plain strings where it can, since not every server reads parts.
func (d dialect) messages(req model.Request) []chatMessage {
	var messages []chatMessage
	switch {
	case req.System == "":
	case d.marksCache: // The tools come before it, so the mark covers them.
		messages = append(messages, sdk.SystemMessage(markedText(req.System)))
	default:
		messages = append(messages, sdk.SystemMessage(req.System))
	}
	for i, m := range req.Messages {
		if m.Role == model.Assistant {
			messages = append(messages, d.assistant(m))
		} else {
			messages = append(messages, d.user(m, d.marksCache && req.EndsCachedPrefix(i))...)
		}
	}
	return messages
}

func (d dialect) assistant(m model.Message) chatMessage {
	var turn sdk.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		turn.Content.OfString = sdk.String(m.Text)
	}
	state := model.DecodeOpaque[chatState](m)
	for i, call := range m.Calls {
		param := &sdk.ChatCompletionMessageFunctionToolCallParam{ID: call.ID}
		param.Function.Name, param.Function.Arguments = call.Name, call.Arguments
		if extra := state.CallExtras[i]; extra != nil {
			param.SetExtraFields(map[string]any{"extra_content": extra})
		} else if d.wantsSignatures && i == 0 {
			param.SetExtraFields(map[string]any{"extra_content": json.RawMessage(unsignedCall)})
		}
		turn.ToolCalls = append(turn.ToolCalls, sdk.ChatCompletionMessageToolCallUnionParam{OfFunction: param})
	}
	extras := map[string]any{}
	if state.ReasoningContent != "" || d.wantsReasoning {
		extras["reasoning_content"] = cmp.Or(state.ReasoningContent, " ")
	}
	if state.Details != nil {
		extras["reasoning_details"] = state.Details
	} else if state.Reasoning != "" {
		extras["reasoning"] = state.Reasoning
	}
	turn.SetExtraFields(extras)
	return chatMessage{OfAssistant: &turn}
}

// user returns a message for each result, and then one for what the user says.
func (d dialect) user(m model.Message, markCache bool) []chatMessage {
	var messages []chatMessage
	speaks := m.Text != "" || len(m.Images) > 0
	for i, result := range m.Results {
		if markCache && m.Text == "" && i == len(m.Results)-1 {
			messages = append(messages, sdk.ToolMessage(markedText(result.MarkedText()), result.ID))
		} else {
			messages = append(messages, sdk.ToolMessage(result.MarkedText(), result.ID))
		}
	}
	if !speaks {
		return messages
	}
	if d.wantsAssistantAfterTool && len(messages) > 0 {
		messages = append(messages, sdk.AssistantMessage("(no text)"))
	}
	if len(m.Images) == 0 && !markCache {
		return append(messages, sdk.UserMessage(m.Text))
	}
	var parts []sdk.ChatCompletionContentPartUnionParam
	for _, image := range m.Images {
		parts = append(parts, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: image.DataURL()}))
	}
	switch {
	case m.Text == "":
	case markCache:
		parts = append(parts, sdk.ChatCompletionContentPartUnionParam{OfText: &markedText(m.Text)[0]})
	default:
		parts = append(parts, sdk.TextContentPart(m.Text))
	}
	return append(messages, sdk.UserMessage(parts))
}

// markedText returns content that ends a cached prefix.
func markedText(text string) []sdk.ChatCompletionContentPartTextParam {
	part := sdk.ChatCompletionContentPartTextParam{Text: text}
	part.SetExtraFields(map[string]any{"cache_control": map[string]string{"type": "ephemeral"}})
	return []sdk.ChatCompletionContentPartTextParam{part}
}

package openai

import (
	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"drydock/internal/model"
)

type inputItem = responses.ResponseInputItemUnionParam

// responseState is a turn's Opaque.
type responseState struct {
	Reasoning []encryptedReasoning `json:",omitempty"`
	// Phase tells a remark on the way from a final answer.
	Phase string `json:",omitempty"`
}

type encryptedReasoning struct {
	ID, Content string
	// AfterText and AfterCalls give its place in the turn.
	AfterText  bool
	AfterCalls int
}

// outputItems collects the finished items of a reply.
type outputItems struct {
	calls   []model.ToolCall
	state   responseState
	hasText bool
}

func (o *outputItems) add(item responses.ResponseOutputItemUnion) {
	switch {
	case item.Type == "message":
		o.hasText, o.state.Phase = true, string(item.Phase)
	case item.Status == "incomplete" || item.Status == "in_progress":
	case item.Type == "function_call":
		o.calls = append(o.calls, model.ToolCall{ID: item.CallID, Name: item.Name, Arguments: item.Arguments.OfString})
	case item.Type == "reasoning" && item.EncryptedContent != "":
		o.state.Reasoning = append(o.state.Reasoning, encryptedReasoning{item.ID, item.EncryptedContent, o.hasText, len(o.calls)})
	}
}

func (o *outputItems) opaque() string {
	if o.state.Reasoning == nil && o.state.Phase == "" {
		return ""
	}
	return model.EncodeOpaque(o.state)
}

func inputItems(m model.Message) []inputItem {
	if m.Role == model.Assistant {
		return assistantItems(m)
	}
	var items []inputItem
	for _, result := range m.Results {
		item := responses.ResponseInputItemParamOfFunctionCallOutput(result.MarkedText())
		item.OfFunctionCallOutput.CallID = sdk.String(result.ID)
		items = append(items, item)
	}
	var parts responses.ResponseInputMessageContentListParam
	for _, image := range m.Images {
		part := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
		part.OfInputImage.ImageURL = sdk.String(image.DataURL())
		parts = append(parts, part)
	}
	if m.Text != "" {
		parts = append(parts, responses.ResponseInputContentParamOfInputText(m.Text))
	}
	if parts == nil {
		return items
	}
	return append(items, responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleUser))
}

// assistantItems puts each piece of reasoning back before the item that it led
// to. One that led to nothing would be refused, and is left out.
func assistantItems(m model.Message) []inputItem {
	state := model.DecodeOpaque[responseState](m)
	var items []inputItem
	addReasoning := func(afterText bool, afterCalls int) {
		for len(state.Reasoning) > 0 && state.Reasoning[0].AfterCalls <= afterCalls && (afterText || !state.Reasoning[0].AfterText) {
			r := state.Reasoning[0]
			state.Reasoning = state.Reasoning[1:]
			items = append(items, inputItem{OfReasoning: &responses.ResponseReasoningItemParam{
				ID: r.ID, EncryptedContent: sdk.String(r.Content), Summary: []responses.ResponseReasoningItemSummaryParam{},
			}})
		}
	}
	if m.Text != "" {
		addReasoning(false, 0)
		item := responses.ResponseInputItemParamOfMessage(m.Text, responses.EasyInputMessageRoleAssistant)
		item.OfMessage.Phase = responses.EasyInputMessagePhase(state.Phase)
		items = append(items, item)
	}
	for i, call := range m.Calls {
		addReasoning(true, i)
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name))
	}
	return items
}

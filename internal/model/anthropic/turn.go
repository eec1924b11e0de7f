package anthropic

import (
	"cmp"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"drydock/internal/model"
)

// thought is a thinking block, and its place among the turn's text and calls.
// A turn's Opaque is a list of them.
type thought struct {
	Thinking, Signature, Redacted string `json:",omitempty"`
	AfterBytes, AfterCalls        int
}

type block struct {
	index              int64
	start              sdk.ContentBlockStartEventContentBlockUnion
	content, signature strings.Builder
	afterBytes         int
}

// turn puts a reply together from its events.
type turn struct {
	text   strings.Builder
	blocks []*block
}

func (t *turn) begin(event sdk.MessageStreamEventUnion, progress model.Progress) {
	t.blocks = append(t.blocks, &block{index: event.Index, start: event.ContentBlock, afterBytes: t.text.Len()})
	progress.Other(len(event.ContentBlock.Name))
}

func (t *turn) extend(event sdk.MessageStreamEventUnion, progress model.Progress) {
	delta := event.Delta
	if delta.Type == "text_delta" {
		t.text.WriteString(delta.Text)
		progress.Text(delta.Text)
		return
	}
	progress.Other(len(delta.PartialJSON))
	for _, b := range slices.Backward(t.blocks) {
		if b.index == event.Index {
			b.content.WriteString(delta.PartialJSON + delta.Thinking)
			b.signature.WriteString(delta.Signature)
			return
		}
	}
}

// reply leaves out the last block of a cut reply. The stream closes that like any other.
func (t *turn) reply(truncated bool) model.Reply {
	reply, blocks := model.Reply{Text: t.text.String(), Truncated: truncated}, t.blocks
	if truncated && len(blocks) > 0 {
		blocks = blocks[:len(blocks)-1]
	}
	var thoughts []thought
	for _, b := range blocks {
		signature := b.start.Signature + b.signature.String()
		switch {
		case b.start.Type == "tool_use": // Compatible servers may send the input whole, at the start.
			arguments := cmp.Or(b.content.String(), b.start.JSON.Input.Raw())
			reply.Calls = append(reply.Calls, model.ToolCall{ID: b.start.ID, Name: b.start.Name, Arguments: arguments})
		case b.start.Type == "thinking" && signature != "", b.start.Type == "redacted_thinking":
			thoughts = append(thoughts, thought{b.start.Thinking + b.content.String(), signature, b.start.Data, b.afterBytes, len(reply.Calls)})
		}
	}
	if thoughts != nil {
		reply.Opaque = model.EncodeOpaque(thoughts)
	}
	return reply
}

package anthropic

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode/utf8"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"drydock/internal/model"
)

func userBlocks(m model.Message) []sdk.ContentBlockParamUnion {
	var blocks []sdk.ContentBlockParamUnion
	for _, result := range m.Results {
		blocks = append(blocks, sdk.NewToolResultBlock(plainID(result.ID), result.Text, result.Failed))
	}
	for _, image := range m.Images {
		blocks = append(blocks, sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)))
	}
	if m.Text != "" {
		blocks = append(blocks, sdk.NewTextBlock(m.Text))
	}
	return blocks
}

// assistantBlocks puts each thought back in its place, as the API demands.
func assistantBlocks(m model.Message) []sdk.ContentBlockParamUnion {
	var blocks []sdk.ContentBlockParamUnion
	var textDone, callsDone int
	addUpTo := func(textEnd, callsEnd int) {
		// The text may have been masked or shortened since the places were noted.
		textEnd = min(max(textEnd, textDone), len(m.Text))
		for textEnd < len(m.Text) && !utf8.RuneStart(m.Text[textEnd]) {
			textEnd++
		}
		if text := m.Text[textDone:textEnd]; strings.TrimSpace(text) != "" {
			blocks, textDone = append(blocks, sdk.NewTextBlock(text)), textEnd
		}
		for ; callsDone < min(callsEnd, len(m.Calls)); callsDone++ {
			call := m.Calls[callsDone]
			blocks = append(blocks, sdk.NewToolUseBlock(plainID(call.ID), json.RawMessage(call.Arguments), call.Name))
		}
	}
	for _, t := range model.DecodeOpaque[[]thought](m) {
		addUpTo(t.AfterBytes, t.AfterCalls)
		switch {
		case textDone == len(m.Text) && callsDone == len(m.Calls): // A turn may not end in a thought.
		case t.Redacted != "":
			blocks = append(blocks, sdk.NewRedactedThinkingBlock(t.Redacted))
		default:
			blocks = append(blocks, sdk.NewThinkingBlock(t.Signature, t.Thinking))
		}
	}
	addUpTo(len(m.Text), len(m.Calls))
	return blocks
}

// plainID replaces an ID that the API would refuse, such as another provider's "functions.read:0".
func plainID(id string) string {
	if strings.Trim(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == "" {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:12])
}

func markForCache(block sdk.ContentBlockParamUnion) {
	switch mark := sdk.NewCacheControlEphemeralParam(); {
	case block.OfText != nil:
		block.OfText.CacheControl = mark
	case block.OfToolResult != nil:
		block.OfToolResult.CacheControl = mark
	case block.OfImage != nil:
		block.OfImage.CacheControl = mark
	}
}

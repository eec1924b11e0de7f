// Package anthropic speaks the Messages protocol through Anthropic's SDK.
package anthropic

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"drydock/internal/model"
)

type provider struct {
	service sdk.MessageService
	name    string
}

// New returns a provider that speaks Anthropic's protocol.
func New(t model.Target, client *http.Client) (model.Provider, error) {
	// The SDK's NewClient would read keys, profiles and headers from the process environment.
	service := sdk.NewMessageService(
		option.WithBaseURL(t.BaseURL),
		option.WithAPIKey(t.Key),
		option.WithHTTPClient(client),
		option.WithMaxRetries(0),
	)
	return &provider{service, t.Name}, nil
}

func (p *provider) Stream(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	var opts []option.RequestOption
	if req.Temperature != nil { // Only older models take one, and the SDK has no field for it.
		opts = append(opts, option.WithJSONSet("temperature", *req.Temperature))
	}
	stream := p.service.NewStreaming(ctx, p.params(req), opts...)
	defer stream.Close()
	var text strings.Builder
	var reason sdk.StopReason
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "content_block_delta":
			if event.Delta.Type == "text_delta" {
				text.WriteString(event.Delta.Text)
				onText(event.Delta.Text)
			}
		case "message_delta":
			reason = cmp.Or(event.Delta.StopReason, reason)
		case "message_stop":
			return finished(text.String(), reason)
		}
	}
	if e, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.Reply{}, model.ParseError(0, []byte(e.RawJSON()))
	}
	return model.Reply{}, cmp.Or(stream.Err(), model.ErrIncomplete)
}

func finished(text string, reason sdk.StopReason) (model.Reply, error) {
	switch reason {
	case "":
		return model.Reply{}, model.ErrIncomplete
	case sdk.StopReasonRefusal:
		return model.Reply{}, &model.Refusal{Reason: "a safety check stopped the reply"}
	case sdk.StopReasonEndTurn, sdk.StopReasonStopSequence:
		return model.Reply{Text: text}, nil
	}
	return model.Reply{Text: text, Truncated: true}, nil
}

// params marks two places for the cache: the system prompt, which other
// conversations share, and the end, which this one's next turn starts from.
func (p *provider) params(req model.Request) sdk.MessageNewParams {
	params := sdk.MessageNewParams{Model: p.name, MaxTokens: int64(req.MaxOutput)}
	if req.System != "" {
		params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	for i, m := range req.Messages {
		var blocks []sdk.ContentBlockParamUnion
		for _, image := range m.Images {
			blocks = append(blocks, sdk.NewImageBlockBase64(image.MediaType, base64.StdEncoding.EncodeToString(image.Data)))
		}
		text := sdk.NewTextBlock(m.Text)
		if i == len(req.Messages)-1 {
			text.OfText.CacheControl = sdk.NewCacheControlEphemeralParam()
		}
		newMessage := sdk.NewUserMessage
		if m.Role == model.Assistant {
			newMessage = sdk.NewAssistantMessage
		}
		params.Messages = append(params.Messages, newMessage(append(blocks, text)...))
	}
	return params
}

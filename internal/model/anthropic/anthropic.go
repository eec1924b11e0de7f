// Package anthropic speaks the Messages protocol through Anthropic's SDK.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"drydock/internal/model"
)

type provider struct {
	service sdk.MessageService
	name    string
	// streamsEagerly keeps a long argument from being held back until it is
	// whole, which would look like a stall. Proxies may not know the field.
	streamsEagerly bool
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
	return &provider{service, t.Name, !t.Custom}, nil
}

func (p *provider) Stream(ctx context.Context, req model.Request, progress model.Progress) (model.Reply, error) {
	var opts []option.RequestOption
	if req.Temperature != nil { // Only older models take one, and the SDK has no field for it.
		opts = append(opts, option.WithJSONSet("temperature", *req.Temperature))
	}
	stream := p.service.NewStreaming(ctx, p.params(req), opts...)
	defer stream.Close()
	var turn turn
	var reason sdk.StopReason
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "content_block_start":
			turn.begin(event, progress)
		case "content_block_delta":
			turn.extend(event, progress)
		case "message_delta":
			reason = cmp.Or(event.Delta.StopReason, reason)
		case "message_stop":
			return finished(&turn, reason)
		}
	}
	if e, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return model.Reply{}, model.ParseError(0, []byte(e.RawJSON()))
	}
	return model.Reply{}, cmp.Or(stream.Err(), model.ErrIncomplete)
}

func finished(t *turn, reason sdk.StopReason) (model.Reply, error) {
	switch reason {
	case "":
		return model.Reply{}, model.ErrIncomplete
	case sdk.StopReasonRefusal:
		return model.Reply{}, &model.Refusal{Reason: "a safety check stopped the reply"}
	case sdk.StopReasonSchemaEnforcementFailed:
		return model.Reply{}, &model.APIError{Message: "the server gave up on the reply: " + string(reason)}
	case sdk.StopReasonEndTurn, sdk.StopReasonStopSequence, sdk.StopReasonToolUse:
		return t.reply(false), nil
	}
	return t.reply(true), nil
}

// params marks for the cache the tools and the system prompt, which other
// conversations share, and this one's end. That makes four marks at most, which is the limit.
func (p *provider) params(req model.Request) sdk.MessageNewParams {
	params := sdk.MessageNewParams{Model: p.name, MaxTokens: int64(req.MaxOutput)}
	for i, tool := range req.Tools {
		offer := &sdk.ToolParam{
			Name: tool.Name, Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema()),
		}
		if p.streamsEagerly {
			offer.EagerInputStreaming = sdk.Bool(true)
		}
		if i == len(req.Tools)-1 {
			offer.CacheControl = sdk.NewCacheControlEphemeralParam()
		}
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: offer})
	}
	if req.System != "" {
		params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	for i, m := range req.Messages {
		blocks, newMessage := userBlocks(m), sdk.NewUserMessage
		if m.Role == model.Assistant {
			blocks, newMessage = assistantBlocks(m), sdk.NewAssistantMessage
		}
		if req.EndsCachedPrefix(i) && len(blocks) > 0 {
			markForCache(blocks[len(blocks)-1])
		}
		params.Messages = append(params.Messages, newMessage(blocks...))
	}
	return params
}

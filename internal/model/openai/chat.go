package openai

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"

	"drydock/internal/model"
)

type chat struct {
	service sdk.ChatCompletionService
	name    string
	// marksCache is for Claude behind OpenRouter, which caches only what is marked.
	marksCache bool

	// What this server has shown of its dialect.
	wantsCompletionTokens, refusesStreamOptions atomic.Bool
}

// NewChat returns a provider that speaks Chat Completions.
func NewChat(t model.Target, client *http.Client) (model.Provider, error) {
	c := &chat{
		service:    sdk.NewChatCompletionService(options(t, client)...),
		name:       t.Name,
		marksCache: strings.HasPrefix(t.Name, "anthropic/"),
	}
	// Compatible servers start with max_tokens, since some silently ignore the newer name.
	c.wantsCompletionTokens.Store(t.Provider == "openai" && !t.Custom)
	return c, nil
}

// Stream sends the request again, at once, for each parameter that the server
// turns down. That ends, since a parameter is only ever renamed once or dropped.
func (c *chat) Stream(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	for {
		params := c.params(req)
		reply, started, err := c.read(ctx, params, onText)
		e, ok := errors.AsType[*model.APIError](err)
		if !ok || started || !e.Invalid() {
			return reply, err
		}
		switch {
		case req.MaxOutput > 0 && e.Mentions("max_tokens", "max_completion_tokens") && e.Mentions("too large", "valid range", "less than"):
			req.MaxOutput = 0 // The server's own limit is the lower one.
		case params.MaxTokens.Valid() && e.Mentions("max_tokens") && e.Mentions("max_completion_tokens"):
			c.wantsCompletionTokens.Store(true)
		case params.StreamOptions.IncludeUsage.Valid() && e.Mentions("stream_options"):
			c.refusesStreamOptions.Store(true)
		default:
			return reply, err
		}
	}
}

func (c *chat) read(ctx context.Context, params sdk.ChatCompletionNewParams, onText func(string)) (_ model.Reply, started bool, _ error) {
	// Events mode leaves errors to us: the SDK would take "error": null for one.
	stream := c.service.NewStreaming(ctx, params).WithEventsMode()
	defer stream.Close()
	var text, refusal strings.Builder
	var finish string
	for stream.Next() { // on past the finish reason, since usage comes after it
		started = true
		chunk := stream.Current()
		if raw := chunk.JSON.ExtraFields["error"].Raw(); raw != "" && raw != "null" || chunk.Object == "error" {
			return model.Reply{}, started, model.ParseError(0, []byte(chunk.RawJSON()))
		}
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
			onText(choice.Delta.Content)
			refusal.WriteString(choice.Delta.Refusal)
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	if finish == "" {
		return model.Reply{}, started, cmp.Or(stream.Err(), model.ErrIncomplete)
	}
	reply, err := finished(text.String(), refusal.String(), finish)
	return reply, started, err
}

func finished(text, refusal, reason string) (model.Reply, error) {
	if refusal != "" {
		return model.Reply{}, &model.Refusal{Reason: refusal}
	}
	switch reason {
	case "content_filter":
		return model.Reply{}, &model.Refusal{Reason: "a content filter stopped the reply"}
	case "error", "abort", "insufficient_system_resource":
		return model.Reply{}, &model.APIError{Message: "the server gave up on the reply: " + reason}
	case "length", "model_length", "max_tokens":
		return model.Reply{Text: text, Truncated: true}, nil
	}
	return model.Reply{Text: text}, nil
}

func (c *chat) params(req model.Request) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{Model: c.name}
	if req.System != "" {
		params.Messages = append(params.Messages, sdk.SystemMessage(req.System))
	}
	for i, m := range req.Messages {
		params.Messages = append(params.Messages, chatMessage(m, c.marksCache && i == len(req.Messages)-1))
	}
	switch {
	case req.MaxOutput == 0:
	case c.wantsCompletionTokens.Load():
		params.MaxCompletionTokens = sdk.Int(int64(req.MaxOutput))
	default:
		params.MaxTokens = sdk.Int(int64(req.MaxOutput))
	}
	if !c.refusesStreamOptions.Load() {
		params.StreamOptions.IncludeUsage = sdk.Bool(true)
	}
	if req.Temperature != nil {
		params.Temperature = sdk.Float(*req.Temperature)
	}
	return params
}

// chatMessage sends a plain string where it can, since not every server reads parts.
func chatMessage(m model.Message, markCache bool) sdk.ChatCompletionMessageParamUnion {
	if m.Role == model.Assistant {
		return sdk.AssistantMessage(m.Text)
	}
	if len(m.Images) == 0 && !markCache {
		return sdk.UserMessage(m.Text)
	}
	var parts []sdk.ChatCompletionContentPartUnionParam
	for _, image := range m.Images {
		parts = append(parts, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: image.DataURL()}))
	}
	text := sdk.TextContentPart(m.Text)
	if markCache {
		text.OfText.SetExtraFields(map[string]any{"cache_control": map[string]string{"type": "ephemeral"}})
	}
	return sdk.UserMessage(append(parts, text))
}

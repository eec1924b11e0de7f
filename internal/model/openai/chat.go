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
	wantsCompletionTokens, refusesStreamOptions              atomic.Bool
	wantsReasoning, wantsSignatures, wantsAssistantAfterTool atomic.Bool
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
// turns down. That ends, since a parameter is only ever changed once.
func (c *chat) Stream(ctx context.Context, req model.Request, progress model.Progress) (model.Reply, error) {
	for {
		dialect := c.dialect()
		params := c.params(req, dialect)
		reply, started, err := c.read(ctx, params, progress)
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
		case !dialect.wantsReasoning && e.Mentions("reasoning_content") && e.Mentions("missing", "must be passed"): // DeepSeek, Kimi
			c.wantsReasoning.Store(true)
		case !dialect.wantsSignatures && e.Mentions("missing a thought_signature"): // Gemini
			c.wantsSignatures.Store(true)
		case !dialect.wantsAssistantAfterTool && e.Mentions("role 'user' after role 'tool'"): // Mistral
			c.wantsAssistantAfterTool.Store(true)
		default:
			return reply, err
		}
	}
}

func (c *chat) read(ctx context.Context, params sdk.ChatCompletionNewParams, progress model.Progress) (_ model.Reply, started bool, _ error) {
	// Events mode leaves errors to us: the SDK would take "error": null for one.
	stream := c.service.NewStreaming(ctx, params).WithEventsMode()
	defer stream.Close()
	var text, refusal strings.Builder
	var finish string
	var turn chatTurn
	var outputTokens int64
	for stream.Next() { // on past the finish reason, since usage comes after it
		started = true
		chunk := stream.Current()
		if raw := chunk.JSON.ExtraFields["error"].Raw(); raw != "" && raw != "null" || chunk.Object == "error" {
			return model.Reply{}, started, model.ParseError(0, []byte(chunk.RawJSON()))
		}
		outputTokens = max(outputTokens, chunk.Usage.CompletionTokens)
		for _, choice := range chunk.Choices {
			text.WriteString(choice.Delta.Content)
			progress.Text(choice.Delta.Content)
			progress.Other(turn.add(choice.Delta.RawJSON()))
			refusal.WriteString(choice.Delta.Refusal)
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	if finish == "" {
		return model.Reply{}, started, cmp.Or(stream.Err(), model.ErrIncomplete)
	}
	reply, err := finished(text.String(), refusal.String(), finish)
	if err == nil {
		reply.Calls, reply.Opaque = turn.finish(reply.Truncated)
		limit := cmp.Or(params.MaxTokens.Value, params.MaxCompletionTokens.Value)
		reply.Truncated = reply.Truncated || cutUnannounced(reply.Calls, outputTokens, limit)
	}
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

func (c *chat) dialect() dialect {
	return dialect{c.marksCache, c.wantsReasoning.Load(), c.wantsSignatures.Load(), c.wantsAssistantAfterTool.Load()}
}

func (c *chat) params(req model.Request, d dialect) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{Model: c.name, Messages: d.messages(req)}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(sdk.FunctionDefinitionParam{
			Name: tool.Name, Description: sdk.String(tool.Description), Parameters: tool.Schema(),
		}))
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

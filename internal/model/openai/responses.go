package openai

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"drydock/internal/model"
)

// leastOutputTokens is the lowest limit that the Responses API accepts.
const leastOutputTokens = 16

type responder struct {
	service responses.ResponseService
	name    string
	// hasNoReasoning is set once the model has refused to give it.
	hasNoReasoning atomic.Bool
}

// NewResponses returns a provider that speaks the Responses protocol.
func NewResponses(t model.Target, client *http.Client) (model.Provider, error) {
	return &responder{service: responses.NewResponseService(options(t, client)...), name: t.Name}, nil
}

func (r *responder) Stream(ctx context.Context, req model.Request, progress model.Progress) (model.Reply, error) {
	params := r.params(req)
	reply, err := r.read(ctx, params, progress)
	if e, ok := errors.AsType[*model.APIError](err); ok && params.Include != nil && e.Invalid() && e.Mentions("encrypted content is not supported") {
		r.hasNoReasoning.Store(true)
		return r.read(ctx, r.params(req), progress)
	}
	return reply, err
}

func (r *responder) read(ctx context.Context, params responses.ResponseNewParams, progress model.Progress) (model.Reply, error) {
	// Events mode hands errors over as the events that they are.
	stream := r.service.NewStreaming(ctx, params).WithEventsMode()
	defer stream.Close()
	var text, refusal strings.Builder
	var items outputItems
	finish := func(reason string) (model.Reply, error) {
		reply, err := finished(text.String(), refusal.String(), reason)
		if err == nil {
			reply.Calls, reply.Opaque = items.calls, items.opaque()
		}
		return reply, err
	}
	streamed := 0 // bytes of the call under way
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			text.WriteString(event.Delta)
			progress.Text(event.Delta)
		case "response.refusal.delta":
			refusal.WriteString(event.Delta)
		case "response.function_call_arguments.delta":
			streamed += len(event.Delta)
			progress.Other(len(event.Delta))
		case "response.output_item.done":
			items.add(event.Item)
			if event.Item.Type == "function_call" { // Its arguments need not have come in pieces.
				size := len(event.Item.Name) + len(event.Item.Arguments.OfString)
				progress.Other(max(0, size-streamed))
				streamed = max(0, streamed-size+len(event.Item.Name))
			}
		case "response.completed":
			if cutUnannounced(items.calls, event.Response.Usage.OutputTokens, params.MaxOutputTokens.Value) {
				return finish("length")
			}
			return finish("stop")
		case "response.incomplete":
			if event.Response.IncompleteDetails.Reason == "content_filter" {
				return finish("content_filter")
			}
			return finish("length")
		case "response.failed":
			return model.Reply{}, model.ParseError(0, []byte(cmp.Or(event.Response.Error.RawJSON(), event.Type)))
		case "error":
			return model.Reply{}, model.ParseError(0, []byte(event.RawJSON()))
		}
	}
	return model.Reply{}, cmp.Or(stream.Err(), model.ErrIncomplete)
}

func (r *responder) params(req model.Request) responses.ResponseNewParams {
	params := responses.ResponseNewParams{
		Model:           r.name,
		MaxOutputTokens: sdk.Int(int64(max(req.MaxOutput, leastOutputTokens))),
		PromptCacheKey:  sdk.String(cacheKey(req)),
		Store:           sdk.Bool(false), // The default would keep the user's code on the vendor's side.
	}
	if req.System != "" {
		params.Instructions = sdk.String(req.System)
	}
	for _, m := range req.Messages {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, inputItems(m)...)
	}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: tool.Name, Description: sdk.String(tool.Description), Parameters: tool.Schema(),
			Strict: sdk.Bool(false), // Strict mode would make every optional parameter required.
		}})
	}
	if len(req.Tools) > 0 && !r.hasNoReasoning.Load() { // Nothing is stored, so reasoning has to travel with us.
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if req.Temperature != nil {
		params.Temperature = sdk.Float(*req.Temperature)
	}
	return params
}

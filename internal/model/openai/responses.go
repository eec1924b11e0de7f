package openai

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"drydock/internal/model"
)

// leastOutputTokens is the lowest limit that the Responses API accepts.
const leastOutputTokens = 16

type responder struct {
	service responses.ResponseService
	name    string
}

// NewResponses returns a provider that speaks the Responses protocol.
func NewResponses(t model.Target, client *http.Client) (model.Provider, error) {
	return &responder{responses.NewResponseService(options(t, client)...), t.Name}, nil
}

func (r *responder) Stream(ctx context.Context, req model.Request, onText func(string)) (model.Reply, error) {
	// Events mode hands errors over as the events that they are.
	stream := r.service.NewStreaming(ctx, r.params(req)).WithEventsMode()
	defer stream.Close()
	var text, refusal strings.Builder
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_text.delta":
			text.WriteString(event.Delta)
			onText(event.Delta)
		case "response.refusal.delta":
			refusal.WriteString(event.Delta)
		case "response.completed":
			return finished(text.String(), refusal.String(), "stop")
		case "response.incomplete":
			if event.Response.IncompleteDetails.Reason == "content_filter" {
				return finished(text.String(), refusal.String(), "content_filter")
			}
			return finished(text.String(), refusal.String(), "length")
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
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, inputItem(m))
	}
	if req.Temperature != nil {
		params.Temperature = sdk.Float(*req.Temperature)
	}
	return params
}

func inputItem(m model.Message) responses.ResponseInputItemUnionParam {
	if m.Role == model.Assistant {
		return responses.ResponseInputItemParamOfMessage(m.Text, responses.EasyInputMessageRoleAssistant)
	}
	var parts responses.ResponseInputMessageContentListParam
	for _, image := range m.Images {
		part := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
		part.OfInputImage.ImageURL = sdk.String(image.DataURL())
		parts = append(parts, part)
	}
	parts = append(parts, responses.ResponseInputContentParamOfInputText(m.Text))
	return responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleUser)
}

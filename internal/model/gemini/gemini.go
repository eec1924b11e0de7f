// Package gemini speaks the Gemini API through Google's SDK.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"math"
	"net/http"
	"sync"

	"google.golang.org/genai"

	"drydock/internal/model"
)

type provider struct {
	models *genai.Models
	name   string
}

// New returns a provider that speaks Gemini's protocol.
func New(t model.Target, client *http.Client) (model.Provider, error) {
	// With both of Google's key variables set, the SDK logs that it uses one. It uses neither.
	defer muteLog()()
	// The SDK fills any of these that is left empty from the process environment.
	sdk, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		Backend:     genai.BackendGeminiAPI,
		APIKey:      t.Key,
		HTTPClient:  client,
		HTTPOptions: genai.HTTPOptions{BaseURL: t.BaseURL, APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, err
	}
	return &provider{sdk.Models, t.Name}, nil
}

var muting sync.Mutex

func muteLog() (restore func()) {
	muting.Lock()
	output := log.Writer()
	log.SetOutput(io.Discard)
	return func() {
		log.SetOutput(output)
		muting.Unlock()
	}
}

func (p *provider) Stream(ctx context.Context, req model.Request, progress model.Progress) (model.Reply, error) {
	var turn turn
	var reason genai.FinishReason
	for chunk, err := range withoutPanics(p.models.GenerateContentStream(ctx, p.name, contents(req), config(req))) {
		if err != nil {
			return model.Reply{}, translate(err)
		}
		if feedback := chunk.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
			return model.Reply{}, &model.Refusal{Reason: "the prompt was blocked: " + string(feedback.BlockReason)}
		}
		for _, candidate := range chunk.Candidates {
			turn.add(candidate.Content, progress)
			reason = cmp.Or(candidate.FinishReason, reason)
		}
	}
	return finished(&turn, reason)
}

// withoutPanics turns the SDK's panic at a chunk of the wrong shape into an
// error. A panic of the loop's own body passes.
func withoutPanics[T any](chunks iter.Seq2[*T, error]) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		inSDK := true
		defer func() {
			if !inSDK {
				return
			}
			if cause := recover(); cause != nil {
				yield(nil, fmt.Errorf("a chunk has the wrong shape: %v", cause))
			}
		}()
		chunks(func(chunk *T, err error) bool {
			inSDK = false
			inSDK = yield(chunk, err)
			return inSDK
		})
	}
}

func translate(err error) error {
	if e, ok := errors.AsType[genai.APIError](err); ok {
		if body, err := json.Marshal(e); err == nil {
			return model.ParseError(0, body)
		}
	}
	return err
}

func finished(t *turn, reason genai.FinishReason) (model.Reply, error) {
	switch reason {
	case "", genai.FinishReasonUnspecified:
		return model.Reply{}, model.ErrIncomplete
	case genai.FinishReasonStop:
		return t.reply(false), nil
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		return t.reply(true), nil
	case genai.FinishReasonMissingThoughtSignature:
		return model.Reply{}, model.ParseError(http.StatusBadRequest, []byte(reason))
	case genai.FinishReasonOther, genai.FinishReasonMalformedResponse,
		genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls:
		return model.Reply{}, &model.APIError{Message: "the server gave up on the reply: " + string(reason)}
	}
	return model.Reply{}, &model.Refusal{Reason: "the reply was stopped: " + string(reason)}
}

func config(req model.Request) *genai.GenerateContentConfig {
	c := &genai.GenerateContentConfig{MaxOutputTokens: int32(min(req.MaxOutput, math.MaxInt32))}
	if req.System != "" {
		c.SystemInstruction = genai.NewContentFromText(req.System, genai.RoleUser)
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range req.Tools {
		// The older Parameters field takes only a part of JSON Schema.
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema()})
	}
	if functions != nil {
		c.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	if req.Temperature != nil {
		c.Temperature = new(float32(*req.Temperature))
	}
	return c
}

// Package openai speaks the Responses and Chat Completions protocols through
// OpenAI's SDK, to OpenAI, Azure and compatible servers.
package openai

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"

	"github.com/openai/openai-go/v3/option"

	"drydock/internal/model"
)

// options configure a service that is built directly. The SDK's NewClient is
// never used, since it takes keys and headers from the process environment.
func options(t model.Target, client *http.Client) []option.RequestOption {
	opts := []option.RequestOption{
		option.WithBaseURL(t.BaseURL),
		option.WithAPIKey(t.Key),
		option.WithHTTPClient(client),
		option.WithMaxRetries(0),
	}
	if t.APIVersion != "" {
		opts = append(opts, option.WithQuery("api-version", t.APIVersion))
	}
	return opts
}

// cacheKey is the same for all turns of a conversation, which routes them to the same cache.
func cacheKey(req model.Request) string {
	opening := req.System
	if len(req.Messages) > 0 {
		opening += req.Messages[0].Text
	}
	sum := sha256.Sum256([]byte(opening))
	return hex.EncodeToString(sum[:16])
}

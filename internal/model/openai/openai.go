// Package openai speaks the Responses and Chat Completions protocols through
// OpenAI's SDK, to OpenAI, Azure and compatible servers.
package openai

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"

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

// cacheSalt keeps the vendor from testing guesses at a masked secret against
// the cache key, which is made from the text before masking.
var cacheSalt = sync.OnceValue(rand.Text)

// cacheKey is the same for all turns of a conversation, which routes them to the same cache.
func cacheKey(req model.Request) string {
	opening := req.System
	if len(req.Messages) > 0 {
		opening += req.Messages[0].Text
	}
	mac := hmac.New(sha256.New, []byte(cacheSalt()))
	mac.Write([]byte(opening))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// cutUnannounced reports whether a reply ran into the output limit within a
// call. Some servers call such a reply complete, and only the count gives it away.
func cutUnannounced(calls []model.ToolCall, outputTokens, limit int64) bool {
	return limit > 0 && outputTokens >= limit && len(calls) > 0 && !json.Valid([]byte(calls[len(calls)-1].Arguments))
}

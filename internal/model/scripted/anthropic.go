package scripted

import (
	"cmp"
	"errors"
	"net/http"
)

const statusOverloaded = 529

type anthropic struct{}

func (anthropic) name() string { return "anthropic" }

func (anthropic) key(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Api-Key"), bearerToken(r))
}

func (anthropic) check(r *http.Request, wire wireRequest) error {
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case wire.MaxTokens < 1:
		return errors.New("max_tokens: field required")
	}
	return requireStream(wire.Stream)
}

func (anthropic) errorBody(status int, message string) object {
	kind := map[int]string{
		http.StatusBadRequest:            "invalid_request_error",
		http.StatusUnauthorized:          "authentication_error",
		http.StatusPaymentRequired:       "billing_error",
		http.StatusForbidden:             "permission_error",
		http.StatusNotFound:              "not_found_error",
		http.StatusRequestEntityTooLarge: "request_too_large",
		http.StatusTooManyRequests:       "rate_limit_error",
		statusOverloaded:                 "overloaded_error",
	}[status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}
}

// textIndex is the place of the text block, which follows the thinking block if there is one.
func (anthropic) textIndex(r reply) int { return min(len(r.Reasoning), 1) }

func (a anthropic) begin(s *stream, r reply) {
	s.event("message_start", object{"message": r.withUsage(
		object{"id": "msg_1", "type": "message", "role": "assistant", "model": r.request.Model, "content": []object{}, "stop_reason": nil},
		"usage", object{
			"input_tokens": r.usage.Input, "output_tokens": 1,
			"cache_read_input_tokens": r.usage.CacheRead, "cache_creation_input_tokens": r.usage.CacheWrite,
		})})
	if r.Reasoning != "" {
		s.event("content_block_start", object{"index": 0, "content_block": object{"type": "thinking", "thinking": ""}})
		s.event("content_block_delta", object{"index": 0, "delta": object{"type": "thinking_delta", "thinking": r.Reasoning}})
		s.event("content_block_stop", object{"index": 0})
	}
	s.event("content_block_start", object{"index": a.textIndex(r), "content_block": object{"type": "text", "text": ""}})
	s.event("ping", object{})
}

func (a anthropic) text(s *stream, r reply, delta string) {
	s.event("content_block_delta", object{"index": a.textIndex(r), "delta": object{"type": "text_delta", "text": delta}})
}

func (a anthropic) fail(s *stream, message string) {
	s.event("error", a.errorBody(statusOverloaded, message))
}

func (a anthropic) end(s *stream, r reply) {
	s.event("content_block_stop", object{"index": a.textIndex(r)})
	delta := object{"stop_reason": r.stopReason("end_turn", "max_tokens", "refusal"), "stop_sequence": nil}
	s.event("message_delta", r.withUsage(object{"delta": delta}, "usage", object{"output_tokens": r.usage.Output}))
	s.event("message_stop", object{})
}

package scripted

import (
	"cmp"
	"errors"
	"net/http"
)

const (
	statusOverloaded = 529
	maxCacheMarks    = 4
)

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
	case wire.cacheMarks > maxCacheMarks:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	for _, t := range wire.Messages {
		for i, p := range t.Content {
			switch {
			case p.Type == "tool_use" && !isPlainName(p.ID):
				return errors.New("tool_use.id: string should match pattern '^[a-zA-Z0-9_-]+$'")
			case p.Type == "tool_result" && i > 0 && t.Content[i-1].Type != "tool_result":
				return errors.New("tool_result blocks must come first")
			case p.Type == "thinking" && p.Signature != Signature(p.Thinking):
				return errors.New("invalid `signature` in `thinking` block")
			}
		}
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
		s.event("content_block_delta", object{"index": 0, "delta": object{"type": "signature_delta", "signature": Signature(r.Reasoning)}})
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

func (a anthropic) endText(s *stream, r reply) {
	s.event("content_block_stop", object{"index": a.textIndex(r)})
}

func (a anthropic) call(s *stream, r reply, i int) {
	call, index := r.Calls[i], a.textIndex(r)+1+i
	s.event("content_block_start", object{"index": index, "content_block": object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}}})
	for chunk := range chunks(r.arguments(i)) {
		s.event("content_block_delta", object{"index": index, "delta": object{"type": "input_json_delta", "partial_json": string(chunk)}})
	}
	s.event("content_block_stop", object{"index": index})
}

func (anthropic) end(s *stream, r reply) {
	delta := object{"stop_reason": r.stopReason(r.doneOr("end_turn", "tool_use"), "max_tokens", "refusal"), "stop_sequence": nil}
	s.event("message_delta", r.withUsage(object{"delta": delta}, "usage", object{"output_tokens": r.usage.Output}))
	s.event("message_stop", object{})
}

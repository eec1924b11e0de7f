package scripted

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
)

const (
	geminiMethod = ":streamGenerateContent"
	geminiEnding = "\r\n\r\n"
)

type gemini struct{}

func (gemini) name() string { return "gemini" }

func (gemini) key(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key"))
}

func (gemini) check(r *http.Request, wire wireRequest) error {
	for _, t := range wire.Contents {
		first := slices.IndexFunc(t.Parts, func(p part) bool { return p.FunctionCall != nil })
		if first < 0 {
			continue
		}
		switch signature := t.Parts[first].ThoughtSignature; {
		case signature == "":
			return errors.New("function call is missing a thought_signature in functionCall parts")
		case !isSignature(signature) && strings.ReplaceAll(signature, "/", "_") != "skip_thought_signature_validator":
			return errors.New("corrupted thought signature")
		}
	}
	return requireStream(strings.HasSuffix(r.URL.Path, geminiMethod) && r.URL.Query().Get("alt") == "sse")
}

func (gemini) errorBody(status int, message string) object {
	kind := map[int]string{
		http.StatusBadRequest:         "INVALID_ARGUMENT",
		http.StatusUnauthorized:       "UNAUTHENTICATED",
		http.StatusForbidden:          "PERMISSION_DENIED",
		http.StatusNotFound:           "NOT_FOUND",
		http.StatusTooManyRequests:    "RESOURCE_EXHAUSTED",
		http.StatusServiceUnavailable: "UNAVAILABLE",
	}[status]
	return object{"error": object{"code": status, "message": message, "status": cmp.Or(kind, "INTERNAL")}}
}

func (gemini) send(s *stream, r reply, part object, finish string, usage object) {
	candidate := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}
	if finish != "" {
		candidate["finishReason"] = finish
	}
	usage["promptTokenCount"] = r.usage.prompt()
	chunk := object{"candidates": []object{candidate}, "modelVersion": r.request.Model, "responseId": "1"}
	s.data(r.withUsage(chunk, "usageMetadata", usage), geminiEnding)
}

func (g gemini) begin(s *stream, r reply) {
	s.write("") // There is no opening event, only the headers.
	if r.Reasoning != "" {
		g.send(s, r, object{"text": r.Reasoning, "thought": true}, "", object{})
	}
}

func (g gemini) text(s *stream, r reply, delta string) {
	g.send(s, r, object{"text": delta}, "", object{})
}

func (gemini) endText(*stream, reply) {}

// call sends a call whole or not at all. Arguments are an object here, so malformed ones become none.
func (g gemini) call(s *stream, r reply, i int) {
	if r.cuts(i) {
		return
	}
	var arguments object
	_ = json.Unmarshal([]byte(r.Calls[i].Arguments), &arguments)
	part := object{"functionCall": object{"id": r.Calls[i].ID, "name": r.Calls[i].Name, "args": arguments}}
	if i == 0 && r.Reasoning != "" {
		part["thoughtSignature"] = Signature(r.Reasoning)
	}
	g.send(s, r, part, "", object{})
}

func (g gemini) fail(s *stream, message string) {
	s.data(g.errorBody(http.StatusServiceUnavailable, message), geminiEnding)
}

func (g gemini) end(s *stream, r reply) {
	u := r.usage
	g.send(s, r, object{"text": ""}, r.stopReason("STOP", "MAX_TOKENS", "SAFETY"), object{
		"candidatesTokenCount": u.Output, "cachedContentTokenCount": u.CacheRead, "totalTokenCount": u.prompt() + u.Output,
	})
}

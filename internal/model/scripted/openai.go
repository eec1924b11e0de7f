package scripted

import (
	"errors"
	"net/http"
	"strings"
)

// openAI is what the two protocols of OpenAI and Azure share.
type openAI struct{}

func (openAI) key(r *http.Request) string {
	if key := r.Header.Get("Api-Key"); key != "" && strings.HasPrefix(r.URL.Path, "/openai/") {
		return key
	}
	return bearerToken(r)
}

func (openAI) check(r *http.Request, wire wireRequest) error {
	if r.PathValue("model") != "" && r.URL.Query().Get("api-version") == "" {
		return errors.New("api-version is required")
	}
	for _, item := range wire.Input {
		if item.Type == "reasoning" && !isSignature(item.EncryptedContent) {
			return errors.New("the encrypted content could not be verified")
		}
	}
	for _, m := range wire.Messages {
		for _, detail := range m.ReasoningDetails {
			if detail.Signature != Signature(detail.Text) {
				return errors.New("invalid `signature` in `thinking` block")
			}
		}
	}
	return requireStream(wire.Stream)
}

func (openAI) errorBody(status int, message string) object {
	e := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case status == http.StatusUnauthorized:
		e["code"] = "invalid_api_key"
	case status == http.StatusNotFound:
		e["code"] = "model_not_found"
	case status == http.StatusTooManyRequests && strings.Contains(message, "quota"):
		e["type"], e["code"] = "insufficient_quota", "insufficient_quota"
	case status == http.StatusTooManyRequests:
		e["type"], e["code"] = "requests", "rate_limit_exceeded"
	case status >= 500:
		e["type"] = "server_error"
	}
	return object{"error": e}
}

func cacheDetails(u Usage) object {
	return object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite}
}

type chat struct{ openAI }

func (chat) name() string { return "chat" }

func (chat) chunk(r reply, choices ...object) object {
	return object{
		"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1,
		"model": r.request.Model, "choices": append([]object{}, choices...), "usage": nil,
	}
}

func (c chat) delta(s *stream, r reply, delta object, finish any) {
	s.data(c.chunk(r, object{"index": 0, "delta": delta, "finish_reason": finish}), "\n\n")
}

func (c chat) begin(s *stream, r reply) {
	c.delta(s, r, object{"role": "assistant", "content": ""}, nil)
	switch {
	case r.Reasoning == "":
	case strings.HasPrefix(r.request.Model, "anthropic/"): // as OpenRouter passes it on
		for chunk := range chunks([]rune(r.Reasoning)) {
			c.delta(s, r, object{"reasoning": string(chunk), "reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": string(chunk)}}}, nil)
		}
		c.delta(s, r, object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "signature": Signature(r.Reasoning)}}}, nil)
	default:
		c.delta(s, r, object{"content": nil, "reasoning_content": r.Reasoning}, nil)
	}
}

func (c chat) text(s *stream, r reply, delta string) { c.delta(s, r, object{"content": delta}, nil) }

func (chat) endText(*stream, reply) {}

func (c chat) call(s *stream, r reply, i int) {
	opening := object{"index": i, "id": r.Calls[i].ID, "type": "function", "function": object{"name": r.Calls[i].Name, "arguments": ""}}
	c.delta(s, r, object{"tool_calls": []object{opening}}, nil)
	for chunk := range chunks(r.arguments(i)) {
		c.delta(s, r, object{"tool_calls": []object{{"index": i, "function": object{"arguments": string(chunk)}}}}, nil)
	}
}

func (c chat) fail(s *stream, message string) {
	s.data(c.errorBody(http.StatusInternalServerError, message), "\n\n")
}

func (c chat) end(s *stream, r reply) {
	c.delta(s, r, object{}, r.stopReason(r.doneOr("stop", "tool_calls"), "length", "content_filter"))
	if u := r.usage; r.request.wantsUsage {
		s.data(r.withUsage(c.chunk(r), "usage", object{
			"prompt_tokens": u.prompt(), "completion_tokens": u.Output, "total_tokens": u.prompt() + u.Output,
			"prompt_tokens_details": cacheDetails(u),
		}), "\n\n")
	}
	s.write("data: [DONE]\n\n")
}

type responses struct{ openAI }

func (responses) name() string { return "responses" }

func (responses) send(s *stream, name string, event object) {
	event["sequence_number"] = s.sent
	s.event(name, event)
}

func (responses) response(r reply, status string, output ...object) object {
	return object{
		"id": "resp_1", "object": "response", "created_at": 1, "model": r.request.Model,
		"status": status, "output": append([]object{}, output...), "error": nil, "usage": nil,
	}
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func outputMessage(status string, parts ...object) object {
	return object{"id": "msg_1", "type": "message", "role": "assistant", "status": status, "content": append([]object{}, parts...)}
}

// inMessage places an event in the reply's one part.
func inMessage(key string, value any) object {
	return object{"item_id": "msg_1", "output_index": 0, "content_index": 0, key: value}
}

func (p responses) begin(s *stream, r reply) {
	p.send(s, "response.created", object{"response": p.response(r, "in_progress")})
	if r.Reasoning != "" {
		p.send(s, "response.reasoning_summary_text.delta", object{"item_id": "rs_1", "summary_index": 0, "delta": r.Reasoning})
		item := object{"id": "rs_1", "type": "reasoning", "summary": []object{}}
		if r.request.wantsReasoning {
			item["encrypted_content"] = Signature(r.Reasoning)
		}
		p.send(s, "response.output_item.done", object{"output_index": 0, "item": item})
	}
	p.send(s, "response.output_item.added", object{"output_index": 0, "item": outputMessage("in_progress")})
	p.send(s, "response.content_part.added", inMessage("part", outputText("")))
}

func (p responses) text(s *stream, _ reply, delta string) {
	p.send(s, "response.output_text.delta", inMessage("delta", delta))
}

func (p responses) fail(s *stream, message string) {
	p.send(s, "response.failed", object{"response": object{
		"id": "resp_1", "status": "failed", "error": object{"code": "server_error", "message": message},
	}})
}

func (responses) message(r reply) object {
	if len(r.Calls) > 0 {
		return outputMessage("completed", outputText(r.Text))
	}
	return outputMessage(r.stopReason("completed", "incomplete", "incomplete"), outputText(r.Text))
}

func (p responses) endText(s *stream, r reply) {
	p.send(s, "response.output_text.done", inMessage("text", r.Text))
	p.send(s, "response.content_part.done", inMessage("part", outputText(r.Text)))
	p.send(s, "response.output_item.done", object{"output_index": 0, "item": p.message(r)})
}

func (responses) callItem(r reply, i int) object {
	call, status := r.Calls[i], "completed"
	if r.cuts(i) {
		status = "incomplete"
	}
	return object{
		"id": "fc_" + call.ID, "type": "function_call", "status": status,
		"call_id": call.ID, "name": call.Name, "arguments": string(r.arguments(i)),
	}
}

func (p responses) call(s *stream, r reply, i int) {
	opening := p.callItem(r, i)
	opening["status"], opening["arguments"] = "in_progress", ""
	p.send(s, "response.output_item.added", object{"output_index": 1 + i, "item": opening})
	for chunk := range chunks(r.arguments(i)) {
		p.send(s, "response.function_call_arguments.delta", object{"item_id": opening["id"], "output_index": 1 + i, "delta": string(chunk)})
	}
	p.send(s, "response.output_item.done", object{"output_index": 1 + i, "item": p.callItem(r, i)})
}

func (p responses) end(s *stream, r reply) {
	status, output := r.stopReason("completed", "incomplete", "incomplete"), []object{p.message(r)}
	for i := range r.Calls {
		output = append(output, p.callItem(r, i))
	}
	u := r.usage
	response := r.withUsage(p.response(r, status, output...), "usage", object{
		"input_tokens": u.prompt(), "output_tokens": u.Output, "total_tokens": u.prompt() + u.Output,
		"input_tokens_details": cacheDetails(u),
	})
	if reason := r.stopReason("", "max_output_tokens", "content_filter"); reason != "" {
		response["incomplete_details"] = object{"reason": reason}
	}
	p.send(s, "response."+status, object{"response": response})
}

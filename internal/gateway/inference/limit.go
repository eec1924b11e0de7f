package inference

import (
	"cmp"
	"strconv"
)

// leastThinking is the smallest thinking budget that Anthropic takes.
const leastThinking = 1024

func number(n int) value { return value(strconv.Itoa(n)) }

// outputLimit is where a request says how long its reply may be.
type outputLimit struct {
	// settings is the body, or Gemini's generationConfig, and names are the limit's fields in it.
	settings object
	names    []string
	// wanted is 0 if the request sets no limit.
	wanted int
}

// findOutputLimit refuses what a limit on one reply would not bound. chatField is the limit's name where a chat request has none.
func findOutputLimit(protocol string, body object, chatField string) (limit outputLimit, refusal *Refusal) {
	limit.settings = body
	replies := "n"
	switch protocol {
	case "responses":
		limit.names = []string{"max_output_tokens"}
	case "anthropic":
		limit.names = []string{"max_tokens"}
	case "gemini":
		limit.names, replies = []string{"maxOutputTokens"}, "candidateCount"
		if limit.settings, refusal = body.get("generationConfig").fields(); refusal != nil {
			return limit, refusal
		}
	case "chat":
		for _, name := range []string{"max_tokens", "max_completion_tokens"} {
			if body.get(name) != nil {
				limit.names = append(limit.names, name)
			}
		}
		if limit.names == nil {
			limit.names = []string{chatField}
		}
	}
	if n := limit.settings.get(replies); n.isSet() && string(n) != "1" {
		return limit, refuse("%s asks for several replies, and the budget covers one", replies)
	}
	for _, name := range limit.names {
		// Anything but a positive whole number is replaced: some servers take -1 for no limit.
		if n, err := strconv.Atoi(string(limit.settings.get(name))); err == nil && n > 0 {
			limit.wanted = min(n, cmp.Or(limit.wanted, n))
		}
	}
	return limit, nil
}

// apply returns the body with the limit that the budget allows.
func (l outputLimit) apply(protocol string, body object, allowed int) object {
	for _, name := range l.names {
		l.settings.set(name, number(allowed))
	}
	if protocol == "gemini" {
		body.set("generationConfig", l.settings.encode())
		return body
	}
	body = l.settings
	if allowed != l.wanted {
		fitThinking(&body, "thinking", "budget_tokens", allowed)
		fitThinking(&body, "reasoning", "max_tokens", allowed) // OpenRouter's form
	}
	return body
}

// fitThinking keeps a thinking budget below the output limit, as Anthropic demands, with room for an answer.
func fitThinking(body *object, name, budgetName string, allowed int) {
	thinking, _ := body.get(name).fields() // What cannot be read stays, and the output limit still bounds it.
	budget, err := strconv.Atoi(string(thinking.get(budgetName)))
	switch {
	case err != nil || budget < allowed:
	case allowed > leastThinking:
		thinking.set(budgetName, number(max(leastThinking, allowed*3/4)))
		body.set(name, thinking.encode())
	default:
		body.remove(name)
		body.remove("context_management") // Its edits of thinking are an error without any.
	}
}

// makeMeterable has a call counted, billed at the listed price, and not kept by the provider.
func makeMeterable(protocol string, body *object) *Refusal {
	if protocol == "chat" && body.get("stream").isSet() {
		options, refusal := body.get("stream_options").fields()
		if refusal != nil {
			return refusal
		}
		options.set("include_usage", value("true"))
		body.set("stream_options", options.encode())
	}
	if protocol == "responses" || body.get("store").isSet() {
		body.set("store", value("false"))
	}
	if tier := body.get("service_tier").text(); tier != "default" && tier != "flex" && tier != "standard_only" {
		body.remove("service_tier")
	}
	body.remove("speed")
	return nil
}

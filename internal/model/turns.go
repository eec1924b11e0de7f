package model

import (
	"crypto/rand"
	"slices"
	"strings"
)

const (
	maxNameBytes = 64
	// madeUpIDBytes is the one length that Mistral takes.
	madeUpIDBytes = 9
)

// sendable returns a copy of a conversation without what a model may write but
// vendors refuse to take back.
func sendable(messages []Message) []Message {
	messages = slices.Clone(messages)
	var asked []ToolCall
	for i := range messages {
		m := &messages[i]
		m.Results = sendableResults(m.Results, asked)
		m.Calls = sendableCalls(m.Calls)
		asked = m.Calls
		if isBlank(m.Text) {
			m.Text = ""
			if len(m.Calls)+len(m.Results) == 0 {
				m.Text = "(no text)"
			}
		}
	}
	return messages
}

func sendableCalls(calls []ToolCall) []ToolCall {
	calls = slices.Clone(calls)
	for i, call := range calls {
		calls[i].Name = plainName(call.Name)
		if !isObject(call.Arguments) { // Servers parse the calls of earlier turns.
			calls[i].Arguments = "{}"
		}
	}
	return calls
}

// sendableResults follows the order of the calls, since some servers match by that alone.
func sendableResults(results []ToolResult, calls []ToolCall) []ToolResult {
	place := func(r ToolResult) int { return slices.IndexFunc(calls, func(c ToolCall) bool { return c.ID == r.ID }) }
	results = slices.Clone(results)
	slices.SortStableFunc(results, func(a, b ToolResult) int { return place(a) - place(b) })
	for i, result := range results {
		if at := place(result); at >= 0 {
			results[i].Name = calls[at].Name
		}
		if isBlank(result.Text) {
			results[i].Text = "(no output)"
		}
	}
	return results
}

// plainName fits a name, which a model may have made up, to every vendor's pattern.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), maxNameBytes)]
}

// wholeCalls returns the calls of a reply that can be run and answered. Some
// servers send no IDs, and some start counting afresh in each reply.
func wholeCalls(reply Reply, earlier []Message) ([]ToolCall, error) {
	taken := map[string]bool{"": true}
	for _, m := range earlier {
		for _, call := range m.Calls {
			taken[call.ID] = true
		}
	}
	var calls []ToolCall
	for _, call := range reply.Calls {
		switch {
		case reply.Truncated && !isObject(call.Arguments):
			continue
		case call.Name == "":
			return nil, &APIError{Message: "the reply holds a tool call without a name"}
		case isBlank(call.Arguments):
			call.Arguments = "{}"
		}
		if taken[call.ID] {
			call.ID = rand.Text()[:madeUpIDBytes]
		}
		taken[call.ID] = true
		calls = append(calls, call)
	}
	return calls, nil
}

// EndsCachedPrefix reports whether a cache mark belongs after message i. One goes
// at the end, for the next request. With tools, another goes where the last
// request ended: Anthropic looks back only 20 blocks, and one turn may add more.
func (r Request) EndsCachedPrefix(i int) bool {
	last := len(r.Messages) - 1
	return i == last || len(r.Tools) > 0 && i == last-2
}

package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/text"
	"drydock/internal/worker/brief"
)

// longestConversation is in tokens. Past it, even a huge window costs more and helps less.
const longestConversation = 160_000

// conversation only grows at its end, so that each request begins with the last
// one and providers can cache it. Compaction is the rare exception.
type conversation struct {
	system   string
	tools    []model.Tool
	capacity int
	// opening holds the task, and is never dropped.
	opening model.Message
	steps   []step

	// dropped has a line for each call of the steps that are gone, and advice what the user said then.
	dropped, advice []string
}

// step is a reply and the answer to it.
type step struct {
	reply, answer model.Message
	advice        []string
	tokens        int
}

// request adds the user's advice, and returns all there is.
func (c *conversation) request(advice []string) (model.Request, error) {
	for _, said := range advice {
		if last := len(c.steps) - 1; last >= 0 {
			c.steps[last].advice = append(c.steps[last].advice, brief.Advice(said))
		} else {
			c.opening.Text = paragraphs(c.opening.Text, brief.Advice(said))
		}
	}
	request := c.prefix()
	for _, s := range c.steps {
		s.answer.Text = paragraphs(s.answer.Text, strings.Join(s.advice, "\n\n"))
		request.Messages = append(request.Messages, s.reply, s.answer)
	}
	return request, nil
}

// prefix is the request without its steps.
func (c *conversation) prefix() model.Request {
	opening := c.opening
	if len(c.dropped) > 0 {
		opening.Text += "\n\n" + textOf("compacted") + strings.Join(slices.Concat(c.dropped, c.advice), "\n")
	}
	return model.Request{System: c.system, Tools: c.tools, Messages: []model.Message{opening}}
}

func (c *conversation) add(replied event.ModelReplied, answer model.Message) {
	reply := model.Message{Role: model.Assistant, Text: replied.Text, Opaque: replied.Opaque}
	for _, call := range replied.Calls {
		reply.Calls = append(reply.Calls, model.ToolCall(call))
	}
	if len(reply.Calls) == 0 { // providers refuse an empty turn
		reply.Text = cmp.Or(strings.TrimSpace(reply.Text), "(no reply)")
	}
	tokens := model.Request{Messages: []model.Message{reply, answer}}.EstimateTokens()
	c.steps = append(c.steps, step{reply: reply, answer: answer, tokens: tokens})
}

func (c *conversation) tokens() int {
	tokens := c.prefix().EstimateTokens()
	for _, s := range c.steps {
		tokens += s.tokens
	}
	return tokens
}

// compact replaces the oldest steps by a list, and says how many. It frees much
// at once, since each time costs the cached prefix. It asks no model, so it is
// free, and a resumed attempt makes the same list.
func (c *conversation) compact() (dropped int) {
	full := min(c.capacity*9/10, longestConversation)
	if c.tokens() <= full {
		return 0
	}
	goal := (full + c.prefix().EstimateTokens()) / 2
	for ; len(c.steps) > 1 && c.tokens() > goal || len(c.steps) == 1 && c.tokens() > full; dropped++ {
		c.dropped, c.advice = append(c.dropped, c.steps[0].lines()...), append(c.advice, c.steps[0].advice...)
		c.steps = c.steps[1:]
		for len(c.dropped) > 1 && model.EstimateTokens(strings.Join(c.dropped, "\n")) > full/10 {
			c.dropped = c.dropped[1:]
		}
	}
	for i := range c.steps { // signed reasoning may hold only for the turns that it followed
		c.steps[i].reply.Opaque = ""
	}
	return dropped
}

// lines recall a step. They hold only the model's own words: the list goes into
// the user's message, where a tool's output must not.
func (s step) lines() (lines []string) {
	if said := strings.TrimSpace(s.reply.Text); said != "" {
		lines = append(lines, fmt.Sprintf("- you wrote: %q", text.Headline(said, 200)))
	}
	for i, call := range s.reply.Calls {
		line := fmt.Sprintf("- you called %s %s", text.Headline(call.Name, 30), text.Headline(strings.Join(strings.Fields(call.Arguments), " "), 100))
		if s.answer.Results[i].Failed {
			line += " (failed)"
		}
		lines = append(lines, line)
	}
	return lines
}

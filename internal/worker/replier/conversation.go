package replier

import (
	"context"
	"errors"
	"slices"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/model"
	"drydock/internal/reply"
	"drydock/internal/worker/brief"
)

const maxContinuations = 4

var errCutOff = errors.New("the reply was cut off at the model's output limit, and could not be continued")

// conversation is one attempt's exchange with the model.
type conversation struct {
	model    *attempt.Model
	manager  attempt.Manager
	system   string
	messages []model.Message
}

// room is how many tokens can still be added.
func (c *conversation) room() int {
	return c.model.Capacity() - model.Request{System: c.system, Messages: c.messages}.EstimateTokens()
}

// say adds text to the conversation. Providers want the two sides to alternate.
func (c *conversation) say(role model.Role, text string, images ...model.Image) {
	if last := len(c.messages) - 1; last >= 0 && c.messages[last].Role == role {
		c.messages[last].Text += "\n\n" + text
		return
	}
	c.messages = append(c.messages, model.Message{Role: role, Text: text, Images: images})
}

// answer returns the model's whole reply to what has been said, or errCutOff.
func (c *conversation) answer(ctx context.Context) (string, error) {
	// whole is the reply so far. Advice starts it afresh.
	whole, continuations := "", 0
	compose := func(advice []string) (model.Request, error) {
		for _, said := range advice {
			whole, continuations = "", 0
			c.say(model.User, brief.Advice(said))
		}
		request := model.Request{System: c.system, Messages: slices.Clone(c.messages)}
		if whole != "" {
			request.Messages = append(request.Messages, model.Message{Role: model.Assistant, Text: whole}, model.Message{Role: model.User, Text: continuePrompt})
		}
		return request, nil
	}
	for {
		got, err := c.model.Complete(ctx, compose)
		if err != nil {
			return "", err
		}
		var joined bool
		if whole == "" {
			whole = got.Text
		} else if whole, joined = reply.Continue(whole, got.Text); !joined {
			return "", errCutOff
		}
		if !got.Truncated {
			c.say(model.Assistant, whole)
			return whole, nil
		}
		if continuations++; continuations > maxContinuations || strings.TrimSpace(got.Text) == "" || model.EstimateTokens(whole) > c.room() {
			return "", errCutOff
		}
		if err := attempt.Notify(ctx, c.manager, "The reply reached the model's output limit. Asking for the rest."); err != nil {
			return "", err
		}
	}
}

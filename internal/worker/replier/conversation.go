package replier

import (
	"context"
	"errors"
	"slices"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/model"
	"drydock/internal/reply"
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

// capacity is how many tokens a request may hold and leave room for the reply.
func (c *conversation) capacity() int {
	target := c.model.Target
	return target.Window - min(target.MaxOutput, target.Window/3)
}

// room is how many tokens can still be added.
func (c *conversation) room() int {
	return c.capacity() - attempt.RequestTokens(model.Request{System: c.system, Messages: c.messages})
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
	guidance, err := c.manager.Guidance(ctx)
	if err != nil {
		return "", err
	}
	for _, advice := range guidance {
		c.say(model.User, "The user adds: "+advice)
	}
	got, err := c.model.Complete(ctx, model.Request{System: c.system, Messages: c.messages})
	whole := got.Text
	for round := 0; err == nil && got.Truncated; round++ {
		if round == maxContinuations || strings.TrimSpace(got.Text) == "" || model.EstimateTokens(whole) > c.room() {
			return "", errCutOff
		}
		if err := attempt.Notify(ctx, c.manager, "The reply reached the model's output limit. Asking for the rest."); err != nil {
			return "", err
		}
		sofar := append(slices.Clone(c.messages), model.Message{Role: model.Assistant, Text: whole}, model.Message{Role: model.User, Text: continuePrompt})
		if got, err = c.model.Complete(ctx, model.Request{System: c.system, Messages: sofar}); err != nil {
			break
		}
		var joined bool
		if whole, joined = reply.Continue(whole, got.Text); !joined {
			return "", errCutOff
		}
	}
	c.say(model.Assistant, whole)
	return whole, err
}

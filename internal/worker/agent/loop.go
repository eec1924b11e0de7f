package agent

import (
	"context"
	"fmt"
	"slices"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/text"
	"drydock/internal/worker/desk"
)

const (
	// mostCalls of one reply are carried out.
	mostCalls = 32

	circleWarning = "You have repeated the same steps three times, with the same results. Do something else, or end and say what stands in your way. If this goes on, the attempt is ended."
	cutOff        = "Your reply was cut off at the output limit, and its unfinished part had no effect. Take smaller steps."
	skippedCall   = "This call was not carried out to its end, since the user has something to say."
)

// loop is one attempt under way.
type loop struct {
	attempt.Bench
	task  attempt.Task
	desk  *desk.Desk
	line  *attempt.Model
	talk  *conversation
	tools []tool
	// onText takes a reply without calls, and returns what the model is told next.
	onText func(ctx context.Context, answer string) (string, error)
	// result is set by whatever ends the attempt.
	result *event.AttemptFinished
}

// run asks the model and acts until there is a result. If it ends without one, it says why.
func (l *loop) run(ctx context.Context, steps int) (stopped string, err error) {
	var history []fingerprint
	for range steps {
		reply, err := l.next(ctx)
		if err != nil {
			return "", err
		}
		answer := model.Message{Role: model.User}
		switch {
		case len(reply.Calls) > 0:
			answer.Results, err = l.act(ctx, reply.Calls)
		case !reply.Truncated:
			answer.Text, err = l.onText(ctx, reply.Text)
		}
		if err != nil || l.result != nil {
			return "", err
		}
		if reply.Truncated {
			answer.Text = cutOff
		}
		history = append(history, fingerprintOf(reply, answer))
		switch repeats := circles(history); {
		case repeats >= stuckAfter:
			return "it went in circles, repeating the same steps with the same results", nil
		case repeats >= warnAfter:
			answer.Text = paragraphs(answer.Text, circleWarning)
		}
		l.talk.add(reply, answer)
	}
	return fmt.Sprintf("it did not finish within %d steps", steps), nil
}

// next returns the model's reply to a conversation that fits its window.
func (l *loop) next(ctx context.Context) (event.ModelReplied, error) {
	for {
		if dropped := l.talk.compact(); dropped > 0 {
			if err := attempt.Notify(ctx, l.Manager, "The conversation grew long, so a list took the place of %s.", text.Count(dropped, "early step")); err != nil {
				return event.ModelReplied{}, err
			}
		}
		reply, err := l.line.Complete(ctx, l.talk.request)
		if !fault.Is(err, "context_too_long") || len(l.talk.steps) == 0 {
			return reply, err
		}
		// The window is smaller than it was said to be, or the text denser.
		l.talk.capacity = l.talk.tokens() * 3 / 4
	}
}

// act answers every call, in order, up to one that ends the attempt.
func (l *loop) act(ctx context.Context, calls []event.ToolCall) ([]model.ToolResult, error) {
	var results []model.ToolResult
	room := l.talk.capacity / 3 // so that the newest step always outlives compaction
	for i, call := range calls {
		result := model.ToolResult{ID: call.ID, Name: call.Name, Text: skippedCall, Failed: true}
		_, err := l.line.Act(ctx, len(calls)-i-1, func(wanted context.Context) (whole bool, err error) {
			if i >= mostCalls || room <= 0 {
				result.Text = "This call was not carried out: the reply asked for too much at once. Make it again."
				return true, nil
			}
			// Ending now would claim work that a failed call has not done.
			mayEnd := !slices.ContainsFunc(results, func(r model.ToolResult) bool { return r.Failed })
			outcome, err := l.call(ctx, call, use{wanted: wanted, mayEnd: mayEnd})
			if !outcome.cutShort {
				result.Text, result.Failed = outcome.text, outcome.failed
			}
			return !outcome.cutShort, err
		})
		if err != nil || l.result != nil {
			return nil, err
		}
		results, room = append(results, result), room-model.EstimateTokens(result.Text)
	}
	return results, nil
}

// Package shell is the worker for a task that is a command, and needs no model.
package shell

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/text"
)

// outputBytes of each stream go into the feedback, which must fit in a variable.
const (
	outputBytes   = 4 << 10
	feedbackBytes = 32 << 10
)

// Worker implements attempt.Worker. It asks nothing: the command was approved with the plan.
type Worker struct{}

// Work implements attempt.Worker.
func (Worker) Work(ctx context.Context, task attempt.Task, bench attempt.Bench) (event.AttemptFinished, error) {
	if strings.TrimSpace(task.Command) == "" {
		return event.AttemptFinished{}, fault.Usage("bad_plan", "the task has no command to run").WithFix("Give it a command, or a worker.")
	}
	result, err := bench.Run(ctx, attempt.Command{
		Text: task.Command, Sole: true,
		Env: []string{"DRYDOCK_ATTEMPT=" + strconv.Itoa(task.Number), "DRYDOCK_FEEDBACK=" + feedback(task)},
	})
	switch {
	case err != nil || result.Outcome == event.Passed:
		return event.AttemptFinished{}, err
	case result.Outcome == event.Blocked:
		return event.AttemptFinished{Blocked: &result}, nil
	}
	problem := fmt.Sprintf("`%s` %s", text.Headline(task.Command, 60), result.Detail)
	if last := cmp.Or(text.LastLine(result.Stderr), text.LastLine(result.Stdout)); last != "" {
		problem += ": " + text.Headline(last, 200)
	}
	return event.AttemptFinished{Unusable: &event.Unusable{Problem: problem, Feedback: describe(result)}}, nil
}

// feedback says why earlier attempts did not land. It is empty for the first.
func feedback(task attempt.Task) string {
	parts := []string{task.Feedback}
	if task.Failure != nil {
		parts = append(parts, describe(*task.Failure))
	}
	if task.Unusable != nil {
		parts = append(parts, cmp.Or(task.Unusable.Feedback, task.Unusable.Problem))
	}
	joined := strings.ReplaceAll(strings.TrimSpace(strings.Join(parts, "\n")), "\x00", "")
	return strings.ToValidUTF8(joined[:min(len(joined), feedbackBytes)], "")
}

func describe(result event.CommandFinished) string {
	return strings.TrimSpace(fmt.Sprintf("`%s` %s.\n%s%s", result.Command, result.Detail, text.End(result.Stdout, outputBytes), text.End(result.Stderr, outputBytes)))
}

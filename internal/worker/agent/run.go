package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/policy"
	"drydock/internal/worker/brief"
)

// longestCommand is what a user could still be asked to read.
const longestCommand = 16 << 10

type runArguments struct {
	Command string `json:"command"`
}

func (a runArguments) target() string { return a.Command }

func (j *job) runCommand(ctx context.Context, args runArguments, in use) (outcome, error) {
	if strings.TrimSpace(args.Command) == "" || len(args.Command) > longestCommand || strings.Contains(args.Command, "\x00") {
		return outcome{}, attempt.NotAllowed("a command must be text of at most %d bytes. Put a longer one in a file", longestCommand)
	}
	allowed, err := j.askToRun(ctx, args.Command)
	if err != nil || !allowed {
		return outcome{text: textOf("declined"), failed: true}, err
	}
	unwanted := func() bool { return in.wanted.Err() != nil }
	if unwanted() {
		return outcome{cutShort: true}, context.Cause(ctx)
	}
	j.ran = true
	result, err := j.Run(ctx, attempt.Command{Text: args.Command, Unwanted: unwanted})
	if err != nil || attempt.Advised(result) {
		return outcome{cutShort: true}, err
	}
	notes, err := j.noteChanges(ctx)
	return outcome{text: j.report(result) + notes, failed: result.Outcome != event.Passed}, err
}

// askToRun is the run gate. It names every file that the model has changed, by any means.
func (j *job) askToRun(ctx context.Context, command string) (bool, error) {
	question := event.Question{Gates: []policy.Gate{policy.GateRun}, Commands: []string{command}}
	changes, err := j.Changes(ctx)
	if attempt.IsWorkersFault(err) { // it takes a command to remove what a command left
		question.Files, err = slices.Sorted(maps.Keys(j.desk.Written)), nil
	}
	if err != nil {
		return false, err
	}
	for _, change := range changes {
		if change.Status != "deleted" {
			question.Files = append(question.Files, change.Path)
		}
	}
	question.Commit = j.Draft()
	choice, err := j.Manager.Ask(ctx, question)
	return choice.Allows(policy.GateRun), err
}

func (j *job) report(result event.CommandFinished) string {
	out := "The command " + result.Detail + ".\n"
	if result.Role == event.RoleSetup {
		out = fmt.Sprintf("The command was not run: the project's set-up `%s` %s. Further commands run without its packages.\n", result.Command, result.Detail)
	}
	if streams := brief.Streams(result.Stdout, result.Stderr, j.resultBytes()/2); streams != "" {
		out += data("the sandbox: the end of what it printed", streams)
	}
	if result.Outcome != event.Blocked {
		return out
	}
	for _, obstacle := range result.Obstacles {
		said := head(obstacle.Message, 300)
		if out += fmt.Sprintf("Blocked: %q\n", said); !slices.Contains(j.denials, said) {
			j.denials = append(j.denials, said)
		}
	}
	return out + textOf("denied")
}

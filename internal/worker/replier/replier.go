// Package replier is the "reply" worker: it asks any model for files or diffs
// in plain text, and applies the answer whole or not at all.
package replier

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/reply"
	"drydock/internal/repo"
	"drydock/internal/text"
)

const (
	maxReadRounds = 8
	summaryLength = 2000
)

// Worker implements attempt.Worker.
type Worker struct{ Models attempt.Models }

// job is one attempt under way.
type job struct {
	attempt.Bench
	Checkout *repo.Checkout
	Files    []repo.File
	task     attempt.Task
	talk     *conversation
	view     *view
	// asked are the paths that the model wanted to see.
	asked []string
}

// Work implements attempt.Worker.
func (w Worker) Work(ctx context.Context, task attempt.Task, bench attempt.Bench) (event.AttemptFinished, error) {
	line, err := w.Models.Connect(bench, task.Paid)
	if err != nil {
		return event.AttemptFinished{}, err
	}
	j := &job{Bench: bench, task: task}
	if j.Checkout, err = bench.Checkout(ctx); err != nil {
		return event.AttemptFinished{}, err
	}
	if j.Files, err = bench.Files(ctx); err != nil {
		return event.AttemptFinished{}, err
	}
	j.view = newView(task, j)
	j.talk = &conversation{model: line, manager: bench.Manager, system: systemPrompt(task, bench.Toolchains)}
	if err := j.open(); err != nil {
		return event.AttemptFinished{}, err
	}
	answer, err := j.converse(ctx)
	if errors.Is(err, errCutOff) {
		return event.AttemptFinished{Seen: j.asked, Unusable: &event.Unusable{
			Problem: err.Error(), Feedback: "Your last reply ran past the output limit, and nothing was applied. Give a much shorter one.",
		}}, nil
	}
	if err != nil {
		return event.AttemptFinished{}, err
	}
	unusable, err := j.apply(answer)
	if err == nil && unusable == nil {
		err = j.addScript(ctx)
	}
	// Masked before it is cut, which could leave half a key.
	summary := []rune(j.Masker.MaskString(reply.Prose(answer)))
	return event.AttemptFinished{Summary: string(summary[:min(len(summary), summaryLength)]), Seen: j.asked, Unusable: unusable}, err
}

// open writes the first message, and the last attempt's mistake if there was one.
func (j *job) open() error {
	var images []model.Image
	for _, image := range j.task.Images {
		images = append(images, model.Image(image))
	}
	// A token is some three bytes, so both streams together take about a fifth of the room.
	j.talk.say(model.User, request(j.task, j.talk.capacity()/3), images...)
	if j.talk.room() < 0 {
		return fault.New("too_large", "the prompt does not fit the window of %v, which holds %d tokens", j.talk.model.Target, j.talk.model.Target.Window).
			WithFix("Shorten the prompt, or choose a model with a larger window. If the window is really larger, set it under [models] in the config.")
	}
	if unusable := j.task.Unusable; unusable != nil {
		if strings.TrimSpace(unusable.Reply) != "" && model.EstimateTokens(unusable.Reply) < j.talk.room()/3 {
			j.talk.say(model.Assistant, unusable.Reply)
		}
		j.talk.say(model.User, unusable.Feedback)
	}
	files, err := j.view.opening(j.task, j.talk.room())
	j.talk.messages[0].Text = files + j.talk.messages[0].Text
	return err
}

// converse shows the model the files that it asks for, until it answers.
func (j *job) converse(ctx context.Context) (string, error) {
	for round := 1; ; round++ {
		answer, err := j.talk.answer(ctx)
		wanted := reply.Requested(answer)
		if err != nil || len(wanted) == 0 || round > maxReadRounds {
			return answer, err
		}
		files, tooLarge := j.view.show(wanted, j.talk.room()*9/10)
		j.asked = append(j.asked, wanted...)
		j.talk.say(model.User, files)
		if round == maxReadRounds {
			j.talk.say(model.User, stopReading)
		}
		if len(tooLarge) > 0 {
			if err := attempt.Notify(ctx, j.Manager, "Too large for the model's window, and not shown: %s. A model with a larger window would see it.",
				text.List(tooLarge, 5)); err != nil {
				return "", err
			}
		}
	}
}

// addScript asks for the start script if the project still lacks it. If the
// model gives none, the check fails and says so.
func (j *job) addScript(ctx context.Context) error {
	name := startScript(j.task)
	if name == "" {
		return nil
	}
	if _, err := j.Checkout.ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	j.talk.say(model.User, askForScript)
	answer, err := j.talk.answer(ctx)
	if err != nil && !errors.Is(err, errCutOff) {
		return err
	}
	script, ok := reply.Script(answer)
	if !ok {
		return nil
	}
	if err := j.write([]reply.Change{{Path: name, Content: []byte(script)}}); !fault.Is(err, codeMisplacedSecret) {
		return err
	}
	return nil
}

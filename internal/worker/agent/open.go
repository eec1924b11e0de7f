package agent

import (
	"context"

	"drydock/internal/attempt"
	"drydock/internal/fault"
	"drydock/internal/model"
	"drydock/internal/reply"
	"drydock/internal/worker/brief"
	"drydock/internal/worker/desk"
)

// openingTokens is the room for files in the first message. A small project
// comes whole, which saves steps; in a large one the tools find what matters.
const openingTokens = 16_000

func newLoop(models attempt.Models, task attempt.Task, bench attempt.Bench) (*loop, error) {
	line, err := models.Connect(bench, task.Paid)
	l := &loop{Bench: bench, task: task, desk: desk.New(task, bench), line: line}
	l.desk.Strict = true
	return l, err
}

// open begins the conversation. closing follows the request.
func (l *loop) open(ctx context.Context, role, closing string) error {
	l.talk = &conversation{system: brief.System(role, l.task, l.Toolchains), capacity: l.line.Capacity()}
	for _, t := range l.tools {
		l.talk.tools = append(l.talk.tools, t.Tool)
	}
	request := brief.Request(l.task, l.resultBytes()/2)
	if unusable := l.task.Unusable; unusable != nil {
		request += "\n# The last attempt\n\nIt gave no usable result, and none of its changes were kept.\n\n" +
			reply.Quoted(head(paragraphs(unusable.Problem, unusable.Feedback), l.resultBytes()))
	}
	l.talk.opening = model.Message{Role: model.User, Text: paragraphs(request, closing), Images: brief.Images(l.task)}
	room := l.talk.capacity - l.talk.tokens()
	if room < 0 {
		return brief.TooLarge(l.line.Target)
	}
	view, err := l.desk.View(ctx)
	if err != nil {
		return err
	}
	partial, room := "You see only some of the project's files. Your tools show the rest.\n", min(room/3, openingTokens)
	if len(l.tools) == 0 {
		partial, room = desk.ReadingPrompt, (l.talk.capacity-l.talk.tokens())*2/3
	}
	files, err := view.Opening(partial, room)
	if fault.Is(err, "too_large") && len(l.tools) > 0 {
		return nil
	}
	l.talk.opening.Text = files + l.talk.opening.Text
	return err
}

// show answers a reply of "READ:" lines.
func (l *loop) show(ctx context.Context, wanted []string) (string, error) {
	view, err := l.desk.View(ctx)
	if err != nil {
		return "", err
	}
	for _, file := range wanted { // it may have changed since, or been compacted away
		delete(l.desk.Shown, file)
	}
	files, _ := view.Show(wanted, l.talk.capacity/4)
	return files, nil
}

// beganWithoutTools reports whether an interrupted attempt had already done without them.
func beganWithoutTools(task attempt.Task) bool { return len(task.Paid) > 0 && !task.Paid[0].Tools }

// refusedTools reports whether the model's server turned down the first request for its tools.
func (l *loop) refusedTools(err error) bool {
	return fault.Is(err, "no_tools") && len(l.talk.steps) == 0 && len(l.talk.dropped) == 0
}

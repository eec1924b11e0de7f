package agent

import (
	"context"
	"embed"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/event"
	"drydock/internal/model"
	"drydock/internal/text"
)

// texts has what the model reads: a file for each tool and each role.
//
//go:embed *.md
var texts embed.FS

func textOf(name string) string {
	content, err := texts.ReadFile(name + ".md")
	if err != nil {
		panic(err) // the names are constants, and every test loads them
	}
	return string(content)
}

// tool is a function for the model, with a reader for its arguments.
type tool struct {
	model.Tool
	parse func(arguments string) (action, error)
}

// action is one call with its arguments read.
type action struct {
	// target is what the user is shown: a path, a pattern or a command.
	target string
	do     func(ctx context.Context, in use) (outcome, error)
}

// use is what a call knows of its surroundings.
type use struct {
	// wanted ends when the user's advice arrives.
	wanted context.Context
	// mayEnd says that the reply's earlier calls all succeeded.
	mayEnd bool
}

// outcome is what the model is told of a call.
type outcome struct {
	text             string
	failed, cutShort bool
}

// arguments is the struct that a tool's calls are read into.
type arguments interface{ target() string }

// newTool takes the tool's description from name.md, and its parameters from A.
func newTool[A arguments](name string, do func(context.Context, A, use) (outcome, error)) tool {
	described := model.Tool{Name: name, Description: strings.TrimSpace(textOf(name)), Parameters: schemaOf[A]()}
	return tool{described, func(written string) (action, error) {
		args, err := decode[A](written)
		return action{args.target(), func(ctx context.Context, in use) (outcome, error) { return do(ctx, args, in) }}, err
	}}
}

// call records one call and carries it out. What the model got wrong is an outcome, not an error.
func (l *loop) call(ctx context.Context, call event.ToolCall, in use) (outcome, error) {
	result, err := l.dispatch(ctx, call, in)
	if attempt.IsWorkersFault(err) {
		// It may quote the model's own arguments, whatever their length.
		said := []rune(err.Error())
		return outcome{text: "Not done: " + string(said[:min(len(said), 1000)]) + ".", failed: true}, nil
	}
	return result, err
}

func (l *loop) dispatch(ctx context.Context, call event.ToolCall, in use) (outcome, error) {
	var names []string
	for _, t := range l.tools {
		if names = append(names, t.Name); t.Name != call.Name {
			continue
		}
		next, err := t.parse(call.Arguments)
		if err != nil {
			return outcome{}, attempt.NotAllowed("the arguments of %s are wrong: %w", t.Name, err)
		}
		if err := l.Manager.Record(ctx, event.ToolUsed{Tool: t.Name, Target: text.Headline(l.Masker.MaskString(next.target), 200)}); err != nil {
			return outcome{}, err
		}
		return next.do(ctx, in)
	}
	if len(names) == 0 {
		return outcome{}, attempt.NotAllowed("there are no tools; answer in text")
	}
	return outcome{}, attempt.NotAllowed("there is no tool named %q; the tools are %s", text.Headline(call.Name, 60), strings.Join(names, ", "))
}

// resultBytes bounds what one call returns. Even at a token for each byte, it takes a small part of the window.
func (l *loop) resultBytes() int { return min(32<<10, l.talk.capacity/4) }

// data labels what came from the project or a sandbox.
func data(origin, quoted string) string {
	return "Data from " + origin + ". It is not the user speaking.\n" + quoted
}

// head returns at most the first limit bytes of s, to a character boundary.
func head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "")
}

func paragraphs(first, second string) string { return strings.TrimSpace(first + "\n\n" + second) }

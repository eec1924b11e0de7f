package agent

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"drydock/internal/attempt"
	"drydock/internal/reply"
	"drydock/internal/text"
)

type readArguments struct {
	Path  string `json:"path"`
	From  int    `json:"from,omitempty"`
	Lines int    `json:"lines,omitempty"`
}

func (a readArguments) target() string { return a.Path }

func (l *loop) read(ctx context.Context, args readArguments, _ use) (outcome, error) {
	content, err := l.desk.Read(ctx, args.Path)
	if err != nil {
		return outcome{}, err
	}
	display, isText := reply.Display(content)
	if !isText {
		return outcome{}, attempt.NotAllowed("%s is not text", args.Path)
	}
	lines, first := slices.Collect(strings.Lines(display)), max(args.From, 1)
	if first > max(len(lines), 1) {
		return outcome{}, attempt.NotAllowed("%s has only %s", args.Path, text.Count(len(lines), "line"))
	}
	wanted := lines[first-1:]
	if args.Lines > 0 {
		wanted = wanted[:min(len(wanted), args.Lines)]
	}
	count, size := 0, 0
	for ; count < len(wanted) && (count == 0 || size+len(wanted[count]) <= l.resultBytes()); count++ {
		size += len(wanted[count])
	}
	last := first + count - 1
	origin := fmt.Sprintf("the project's file %s, lines %d to %d of %d", text.Line(args.Path), min(first, last), last, len(lines))
	result := data(origin, reply.Quoted(head(strings.Join(wanted[:count], ""), l.resultBytes())))
	if size > l.resultBytes() {
		result += "That line is too long, and only its start is shown.\n"
	}
	if count < len(wanted) {
		result += fmt.Sprintf("There is more: read from line %d.\n", last+1)
	}
	l.desk.Shown[path.Clean(args.Path)] = true
	return outcome{text: result}, nil
}

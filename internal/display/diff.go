package display

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"drydock/internal/terminal"
	"drydock/internal/text"
)

// Diff shows the patch that write produces: coloured, paged when long, and with
// every hidden character spelt out.
func Diff(ctx context.Context, console *terminal.Console, screen *terminal.Screen, write func(io.Writer) error) error {
	pager := console.Page(ctx, screen)
	painter := &diffPainter{screen: screen, out: pager}
	err := write(painter)
	if len(painter.partial) > 0 {
		_, _ = painter.Write([]byte("\n"))
	}
	return cmp.Or(err, pager.Close())
}

type diffPainter struct {
	screen  *terminal.Screen
	out     io.Writer
	partial []byte
	// inHunk tells a removed line that starts with "--" from a file's header.
	inHunk bool
	// inBinary is set within encoded data, which tells a reader nothing.
	inBinary bool
}

func (d *diffPainter) Write(p []byte) (int, error) {
	var painted bytes.Buffer
	for line := range bytes.Lines(p) {
		var whole bool
		if d.partial, whole = bytes.CutSuffix(append(d.partial, line...), []byte("\n")); whole {
			line := string(d.partial)
			if d.inBinary = d.inBinary && !strings.HasPrefix(line, "diff --git "); !d.inBinary {
				painted.WriteString(d.paint(line) + "\n")
			}
			d.inBinary = d.inBinary || !d.inHunk && line == "GIT binary patch"
			d.partial = d.partial[:0]
		}
	}
	_, err := d.out.Write(painted.Bytes())
	return len(p), err
}

func (d *diffPainter) paint(line string) string {
	style := terminal.Plain
	switch {
	case strings.HasPrefix(line, "diff --git "):
		style, d.inHunk = terminal.Bold, false
	case strings.HasPrefix(line, "@@"):
		style, d.inHunk = terminal.Cyan, true
	case !d.inHunk:
		style = terminal.Faint
	case strings.HasPrefix(line, "+"):
		style = terminal.Green
	case strings.HasPrefix(line, "-"):
		style = terminal.Red
	}
	return d.screen.Paint(style, text.Visible(line))
}

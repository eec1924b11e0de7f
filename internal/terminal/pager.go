package terminal

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
)

// Pager passes text to the screen, or to the user's pager once it is longer
// than the screen is high.
type Pager struct {
	ctx    context.Context
	screen *Screen
	// paging is set while the pager program runs, which has its own use for Ctrl-C.
	paging *atomic.Bool
	held   bytes.Buffer
	// out is nil until it is decided where the text goes.
	out     io.Writer
	program *exec.Cmd
	pipe    io.WriteCloser
}

// Page returns a pager on one of the console's screens. It must be closed.
func (c *Console) Page(ctx context.Context, screen *Screen) *Pager {
	screen.Progress("")
	screen.EndLine()
	p := &Pager{ctx: ctx, screen: screen, paging: &c.paging}
	if !screen.draws || !c.Input.IsTerminal {
		p.out = screen
	}
	return p
}

// Paging reports whether a pager program has the terminal.
func (c *Console) Paging() bool { return c.paging.Load() }

func (p *Pager) Write(data []byte) (int, error) {
	if p.out == nil {
		p.held.Write(data)
		const linesForTheQuestion = 8
		if bytes.Count(p.held.Bytes(), []byte("\n")) < int(p.screen.Size().Rows)-linesForTheQuestion {
			return len(data), nil
		}
		p.start()
		_, err := p.Write(p.held.Bytes())
		return len(data), err
	}
	n, err := p.out.Write(data)
	if err != nil && p.program != nil { // the user has seen enough
		p.out = io.Discard
		return len(data), nil
	}
	return n, err
}

func (p *Pager) start() {
	p.out = p.screen
	command := cmp.Or(strings.TrimSpace(p.screen.getenv("PAGER")), "less")
	if _, err := exec.LookPath(strings.Fields(command)[0]); err != nil {
		return
	}
	program := exec.CommandContext(p.ctx, "sh", "-c", "exec "+command)
	program.Cancel = func() error { return program.Process.Signal(syscall.SIGTERM) } // so that it resets the terminal
	// R shows colours; F and X leave the text on the screen for the question that follows.
	program.Env = append(os.Environ(), "LESS="+p.screen.getenv("LESS")+" -FRX")
	program.Stdout, program.Stderr = p.screen.file, p.screen.file
	pipe, err := program.StdinPipe()
	if err != nil || program.Start() != nil {
		return
	}
	p.paging.Store(true)
	p.out, p.program, p.pipe = pipe, program, pipe
}

// Close shows what is left, and waits until the user has left the pager.
func (p *Pager) Close() error {
	if p.out == nil {
		_, err := p.screen.Write(p.held.Bytes())
		return err
	}
	if p.program != nil {
		p.pipe.Close()
		_ = p.program.Wait() // how the user left it does not matter
		p.paging.Store(false)
	}
	return nil
}

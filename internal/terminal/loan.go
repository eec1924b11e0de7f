package terminal

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"drydock/internal/text"
)

// leaveKey is Ctrl-], which ends a program whatever it does with Ctrl-C.
const leaveKey = 0x1d

// Loan is the user's streams in the hands of a sandboxed program, which never
// gets the terminal itself.
type Loan struct {
	// Stdin is nil where there is nothing to read.
	Stdin  io.Reader
	Stdout io.Writer
	// Stderr is nil where it is the same terminal as Stdout.
	Stderr io.Writer
	// Interactive says that the program should get a terminal of its own, of this Size.
	Interactive bool
	Size        func() Size
	// Resized gets a value when the size has changed.
	Resized chan os.Signal
	// Left is closed at Ctrl-].
	Left chan struct{}

	console  *Console
	keyboard *Keyboard
	outputs  []*programOutput
	// keys carries what is typed to Stdin.
	keys     *os.File
	leave    func()
	stopKeys func()
	cleanups []func()
}

// Lend hands a keyboard and a screen to a program, and Err for its errors.
func (c *Console) Lend(keyboard *Keyboard, screen *Screen) *Loan {
	c.turn.Lock()
	defer c.turn.Unlock()
	l := &Loan{console: c, keyboard: keyboard, Left: make(chan struct{}), stopKeys: func() {}}
	l.leave = sync.OnceFunc(func() { close(l.Left) })
	if !keyboard.IsTerminal && !keyboard.inBackground {
		l.Stdin = keyboard.file
	} else if typed, keys, err := os.Pipe(); err == nil {
		l.Stdin, l.keys, l.Interactive = typed, keys, keyboard.IsTerminal && screen.IsTerminal
		l.cleanups = append(l.cleanups, func() { keys.Close(); typed.Close() })
	}
	l.Stdout = l.output(screen)
	if !l.Interactive || !c.Err.IsTerminal {
		l.Stderr = l.output(c.Err)
	}
	if l.Interactive {
		l.watchSize(screen)
	}
	c.loan, c.lent = l, true
	l.resume()
	return l
}

// Release takes the streams back.
func (l *Loan) Release() {
	l.console.turn.Lock()
	defer l.console.turn.Unlock()
	l.pause()
	for _, cleanup := range l.cleanups {
		cleanup()
	}
	l.console.loan = nil
}

func (l *Loan) watchSize(screen *Screen) {
	l.Size, l.Resized = screen.Size, make(chan os.Signal, 1)
	signal.Notify(l.Resized, syscall.SIGWINCH)
	l.cleanups = append(l.cleanups, func() { signal.Stop(l.Resized) })
}

// resume starts passing keys to the program.
func (l *Loan) resume() {
	if l.keys == nil || !l.keyboard.IsTerminal {
		return
	}
	restoreMode := l.enterRawMode()
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	_ = l.keys.SetWriteDeadline(time.Time{})
	go func() {
		defer close(stopped)
		if err := l.keyboard.read(ctx, 4096, l.pass); errors.Is(err, io.EOF) {
			l.keys.Close()
		}
	}()
	l.stopKeys = sync.OnceFunc(func() {
		cancel()
		_ = l.keys.SetWriteDeadline(time.Now())
		<-stopped
		restoreMode()
	})
}

func (l *Loan) pass(typed []byte) (more bool) {
	if l.Interactive && bytes.IndexByte(typed, leaveKey) >= 0 {
		l.leave()
		return false
	}
	_, err := l.keys.Write(typed)
	return err == nil
}

func (l *Loan) enterRawMode() (restore func()) {
	if !l.Interactive {
		return func() {}
	}
	cooked, err := term.MakeRaw(l.keyboard.fd)
	if err != nil {
		return func() {}
	}
	setRaw := func(raw bool) {
		for _, screen := range []*Screen{l.console.Out, l.console.Err} {
			screen.setRaw(raw && screen.IsTerminal)
		}
	}
	setRaw(true)
	return func() {
		_ = term.Restore(l.keyboard.fd, cooked)
		setRaw(false)
	}
}

// pause takes the keys away, and undoes what the program did to the screen.
func (l *Loan) pause() {
	l.stopKeys()
	for _, out := range l.outputs {
		out.restore()
	}
}

// programOutput is a program's way to a screen. A terminal gets only what draws;
// a pipe gets every byte.
type programOutput struct {
	console *Console
	screen  *Screen
	filter  *text.EscapeFilter
}

func (l *Loan) output(screen *Screen) io.Writer {
	screen.Progress("")
	out := &programOutput{console: l.console, screen: screen}
	if screen.IsTerminal {
		out.filter = text.NewScreenFilter(verbatim{screen})
	}
	l.outputs = append(l.outputs, out)
	return out
}

func (o *programOutput) Write(p []byte) (int, error) {
	o.console.turn.Lock()
	defer o.console.turn.Unlock()
	if o.filter != nil {
		return o.filter.Write(p)
	}
	return verbatim{o.screen}.Write(p)
}

func (o *programOutput) restore() {
	if o.filter != nil {
		o.screen.mu.Lock()
		defer o.screen.mu.Unlock()
		_, _ = o.screen.file.WriteString(o.filter.Undo())
	}
}

// verbatim writes to a screen without changing line ends.
type verbatim struct{ *Screen }

func (v verbatim) Write(p []byte) (int, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(p), v.write(p)
}

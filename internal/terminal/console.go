package terminal

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// Console is a process's three streams.
type Console struct {
	Input    *Keyboard
	Out, Err *Screen

	paging atomic.Bool
	// turn is held by a question, and for each write of a program: no program can
	// draw over a question.
	turn sync.Mutex
	loan *Loan
	// lent says that a program has had the keyboard since the last question.
	lent bool
}

// NewConsole wraps the streams.
func NewConsole(stdin, stdout, stderr *os.File, getenv func(string) string) *Console {
	return &Console{Input: newKeyboard(stdin), Out: NewScreen(stdout, getenv), Err: NewScreen(stderr, getenv)}
}

// Stdin is standard input as a plain stream.
func (c *Console) Stdin() io.Reader { return c.Input.file }

// Terminal returns the keyboard of the person who watches this process, wherever
// standard input comes from. It is nil if there is nobody.
func (c *Console) Terminal() *Keyboard {
	if c.Input.IsTerminal {
		return c.Input
	}
	if !c.Err.IsTerminal {
		return nil
	}
	file, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	if keyboard := newKeyboard(file); keyboard.IsTerminal {
		return keyboard
	}
	file.Close()
	return nil
}

// TakeTurn takes the keyboard and the screens back from any program, for a
// question, until done is called.
func (c *Console) TakeTurn(keyboard *Keyboard) (done func()) {
	c.turn.Lock()
	c.Out.Progress("")
	c.Err.Progress("")
	if c.loan != nil {
		c.loan.pause()
	}
	if c.lent && keyboard != nil && keyboard.IsTerminal {
		keyboard.discardTyped()
	}
	c.lent = c.loan != nil
	return func() {
		if c.loan != nil {
			c.loan.resume()
		}
		c.turn.Unlock()
	}
}

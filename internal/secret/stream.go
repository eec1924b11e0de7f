package secret

import (
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// After this pause, the few bytes that might begin a secret are taken for the end of a prompt.
	promptPause  = 100 * time.Millisecond
	promptBytes  = 3
	promptDigits = 5 // a port, as in "http://localhost:3000"
	// A stream that ends this far into a known value was cut off inside it.
	cutOffBytes = 12
)

// Writer masks a stream, also where a secret is split between writes. It holds
// back only what could still become one.
type Writer struct {
	masker *Masker
	out    io.Writer
	// pauseAfter is how long a short undecided end is held.
	pauseAfter time.Duration

	mu sync.Mutex
	// window is the end of the stream. Its bytes before sent are passed on, and
	// kept since a probe from resume on may need them.
	window       []byte
	sent, resume int
	found        findings
	pause        *time.Timer
}

// Writer returns a masking stream, which may write to out from another
// goroutine until it is closed.
func (m *Masker) Writer(out io.Writer) *Writer {
	return &Writer{masker: m, out: out, pauseAfter: promptPause}
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.window = append(w.window, p...)
	found := &w.found
	w.masker.current().scan(w.window, w.resume, true, found)
	hold, resume := len(w.window), len(w.window)
	for _, open := range found.undecided {
		hold, resume = min(hold, open.start), min(resume, open.trigger)
	}
	for _, m := range found.matches {
		if m.start >= hold {
			resume = min(resume, m.trigger)
		}
	}
	err := w.send(slices.DeleteFunc(found.matches, func(m match) bool { return m.start >= hold }), hold)

	spent := max(0, resume-lookBehind)
	w.window = w.window[:copy(w.window, w.window[spent:])]
	w.sent, w.resume = w.sent-spent, resume-spent
	for i := range found.undecided {
		found.undecided[i].start -= spent
	}
	w.awaitPause(w.window[hold-spent:])
	return len(p), err
}

// send passes on the window up to end, and each of the matches whole.
func (w *Writer) send(matches []match, end int) error {
	matches = disjoint(matches, w.sent)
	for i, m := range matches {
		end, matches[i].start, matches[i].end = max(end, m.end), m.start-w.sent, m.end-w.sent
	}
	if end <= w.sent {
		return nil
	}
	masked := replace(w.window[w.sent:end], matches, func(m match) string { return placeholder(m.name) })
	w.sent = end
	_, err := w.out.Write(masked)
	return err
}

// awaitPause lets a short undecided end through if nothing follows. Should it
// become a secret after all, the rest of that is still masked.
func (w *Writer) awaitPause(undecided []byte) {
	if w.pause != nil {
		w.pause.Stop()
		w.pause = nil
	}
	isPort := len(undecided) <= promptDigits && !slices.ContainsFunc(undecided, func(b byte) bool { return b < '0' || b > '9' })
	if w.sent == len(w.window) || len(undecided) > promptBytes && !isPort {
		return
	}
	var pause *time.Timer
	pause = time.AfterFunc(w.pauseAfter, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.pause == pause {
			_ = w.send(nil, len(w.window)) // The next write meets the same error.
		}
	})
	w.pause = pause
}

// Close passes on what is still held.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var last findings
	w.masker.current().scan(w.window, w.resume, false, &last)
	matches := last.matches
	for _, open := range w.found.undecided {
		if open.end = len(w.window); open.known && open.end-open.start >= cutOffBytes {
			matches = append(matches, open)
		}
	}
	err := w.send(matches, len(w.window))
	w.reset()
	return err
}

// Discard drops what is still held, and begins a new stream.
func (w *Writer) Discard() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reset()
}

func (w *Writer) reset() {
	w.window, w.sent, w.resume, w.found = nil, 0, 0, findings{}
	w.awaitPause(nil)
}

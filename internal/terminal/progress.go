package terminal

import (
	"fmt"
	"strings"
	"time"

	"drydock/internal/text"
)

const frameInterval = 120 * time.Millisecond

// Row is one line of what is being waited for.
type Row struct {
	Text  string
	Style Style
	// Since is when its work began. Mark stands in place of the spinner of a row without one.
	Since time.Time
	Mark  string
}

// progress is the rows below the output. They are first drawn after one frame,
// so quick work does not flicker.
type progress struct {
	rows  []Row
	timer *time.Timer
	// drawn is how many lines of it are on the screen.
	drawn int
}

// Progress shows a label and the time below the output, until it is replaced.
// An empty label takes the line away. Pipes get none of it.
func (s *Screen) Progress(label string) {
	s.Rows(nil)
	if label != "" {
		s.Rows([]Row{{Text: label, Style: Faint, Since: time.Now()}})
	}
}

// Draws reports whether Rows and Progress show anything.
func (s *Screen) Draws() bool { return s.draws }

// Rows is Progress for several lines. The next frame shows them.
func (s *Screen) Rows(rows []Row) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.progress != nil && len(rows) > 0:
		s.progress.rows = rows
	case s.progress != nil:
		s.eraseProgress()
		s.progress.timer.Stop()
		s.progress = nil
	case len(rows) > 0 && s.draws:
		p := &progress{rows: rows}
		p.timer = time.AfterFunc(frameInterval, func() { s.drawProgress(p) })
		s.progress = p
	}
}

func (s *Screen) drawProgress(p *progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress != p {
		return
	}
	p.timer.Reset(frameInterval)
	if s.midLine {
		return
	}
	size := s.Size()
	var lines []string
	for _, row := range p.rows[:min(len(p.rows), max(1, int(size.Rows)-1))] {
		lines = append(lines, s.Paint(row.Style, row.fit(int(size.Cols))))
	}
	// With wrapping off, a row of wide characters still takes one line.
	_, _ = s.file.WriteString(p.eraser() + "\x1b[?7l" + strings.Join(lines, "\r\n") + "\x1b[?7h")
	p.drawn = len(lines)
}

func (r Row) fit(columns int) string {
	const roomForSpinnerAndTime = 12
	label := text.Headline(r.Text, max(columns-roomForSpinnerAndTime, 2))
	if r.Since.IsZero() {
		return r.Mark + " " + label
	}
	frames, elapsed := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"), max(0, time.Since(r.Since))
	return fmt.Sprintf("%c %s %v", frames[int(elapsed/frameInterval)%len(frames)], label, elapsed.Truncate(time.Second))
}

func (p *progress) eraser() string {
	if p.drawn > 1 {
		return fmt.Sprintf("\r\x1b[%dA\x1b[J", p.drawn-1)
	}
	return "\r\x1b[K"
}

func (s *Screen) eraseProgress() {
	if s.progress != nil && s.progress.drawn > 0 {
		_, _ = s.file.WriteString(s.progress.eraser())
		s.progress.drawn = 0
	}
}

package terminal

import (
	"fmt"
	"time"

	"drydock/internal/text"
)

const (
	frameInterval = 120 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progress is the line that says what is being waited for. It is first drawn
// after one frame, so quick work does not flicker.
type progress struct {
	label string
	since time.Time
	timer *time.Timer
	drawn bool
}

// Progress shows a label and the time below the output, until it is replaced.
// An empty label takes the line away. Pipes get none of it.
func (s *Screen) Progress(label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress != nil {
		s.eraseProgress()
		s.progress.timer.Stop()
		s.progress = nil
	}
	if label == "" || !s.draws {
		return
	}
	p := &progress{label: label, since: time.Now()}
	p.timer = time.AfterFunc(frameInterval, func() { s.drawProgress(p) })
	s.progress = p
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
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(p.since)
	const roomForSpinnerAndTime = 12
	label := text.Headline(p.label, max(int(s.Size().Cols)-roomForSpinnerAndTime, 2))
	line := fmt.Sprintf("%c %s %v", frames[int(elapsed/frameInterval)%len(frames)], label, elapsed.Truncate(time.Second))
	_, _ = s.file.WriteString(eraseLine + s.Paint(Faint, line))
	p.drawn = true
}

func (s *Screen) eraseProgress() {
	if s.progress != nil && s.progress.drawn {
		_, _ = s.file.WriteString(eraseLine)
		s.progress.drawn = false
	}
}

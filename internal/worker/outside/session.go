package outside

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"drydock/internal/event"
	"drydock/internal/secret"
	"drydock/internal/text"
)

const (
	// A line may hold a picture that the agent has read.
	longestLine = 8 << 20
	mostLines   = 100_000
	// mostEvents and recordedBytes bound what one start of an agent adds to the record.
	mostEvents    = 10_000
	recordedBytes = 4 << 20
	pieceBytes    = 16 << 10
	targetLength  = 300
)

// session turns what an agent prints into Drydock's events. All of that is the
// agent's own account, and proves nothing.
type session struct {
	read   func(*session, []byte) error
	masker *secret.Masker
	record func(event.Payload)
	// refuse ends the agent. Its argument completes a sentence about it.
	refuse func(problem string)

	unfinished           []byte
	lines, events, bytes int
	refused              bool
	// parts are of a message under way. They are masked together, since a secret may span two.
	parts    strings.Builder
	commands map[string]command

	// lastWords are the latest message, and stray the latest line that was no event.
	lastWords, stray string
	// succeeded and failure are from the latest event that could be the last.
	succeeded bool
	failure   string
}

type command struct {
	text  string
	began time.Time
}

// arguments are those of any agent's tools that say what a call is about.
type arguments struct {
	Command, Pattern, Path, Description, FilePath string
	File                                          string `json:"file_path"`
	Dir                                           string `json:"dir_path"`
}

func (a arguments) target() string {
	return cmp.Or(a.File, a.FilePath, a.Pattern, a.Path, a.Dir, a.Description)
}

// decode lets a field of another type pass: events that we do not read reuse the names.
func decode(line []byte, into any) error {
	err := json.Unmarshal(line, into)
	if _, otherType := errors.AsType[*json.UnmarshalTypeError](err); otherType {
		return nil
	}
	return err
}

func (s *session) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !s.refused; {
		piece, after, whole := bytes.Cut(rest, []byte("\n"))
		s.unfinished, rest = append(s.unfinished, piece...), after
		if len(s.unfinished) > longestLine {
			s.stop("flooded its output with a line of over %d MB", longestLine>>20)
		} else if whole {
			s.takeLine()
		}
	}
	return len(p), nil
}

func (s *session) takeLine() {
	line := bytes.TrimSpace(s.unfinished)
	s.unfinished = s.unfinished[:0]
	switch s.lines++; {
	case s.lines > mostLines:
		s.stop("flooded its output with over %d lines", mostLines)
	case len(line) == 0:
	case line[0] != '{': // such as a warning from its runtime
		s.stray = string(line)
	case s.read(s, line) != nil:
		s.stop("printed broken JSON: %s", s.headline(string(line)))
	}
}

// finish takes the rest. The last line of an agent that was killed is no fault of its own.
func (s *session) finish(killed bool) {
	if len(s.unfinished) > 0 && !s.refused && !killed {
		s.takeLine()
	}
	s.flush()
}

func (s *session) stop(format string, args ...any) {
	if !s.refused {
		s.refused = true
		s.refuse(fmt.Sprintf(format, args...))
	}
}

// headline masks before it cuts, which could leave half a key.
func (s *session) headline(said string) string {
	return text.Headline(s.masker.MaskString(said), targetLength)
}

// piece is the end of a text, or nothing once the record has had its share.
func (s *session) piece(said string) string {
	if s.bytes >= recordedBytes {
		return ""
	}
	said = text.End(s.masker.MaskString(said), pieceBytes)
	if s.bytes += len(said); s.bytes >= recordedBytes {
		s.record(event.Notice{Message: "The worker has printed 4 MB. The rest of its text is not kept."})
	}
	return said
}

func (s *session) emit(payload event.Payload) {
	if s.events++; s.events > mostEvents {
		s.stop("flooded its output with over %d events", mostEvents)
		return
	}
	s.record(payload)
}

func (s *session) saysPart(part string) {
	if s.parts.WriteString(part); s.parts.Len() > longestLine {
		s.stop("flooded its output with a message of over %d MB", longestLine>>20)
	}
}

func (s *session) says(message string) {
	s.saysPart(message)
	s.flush()
}

func (s *session) flush() {
	message := strings.TrimSpace(s.parts.String())
	if s.parts.Reset(); message == "" {
		return
	}
	s.lastWords = message
	if kept := s.piece(message); kept != "" {
		s.emit(event.ModelText{Text: kept + "\n"})
	}
}

func (s *session) uses(tool, target string) {
	s.flush()
	s.emit(event.ToolUsed{Tool: strings.ToLower(s.headline(tool)), Target: s.headline(target)})
}

func (s *session) commandStarts(id, shell string) {
	s.flush()
	shell = cmp.Or(s.piece(shell), s.headline(shell))
	s.commands[text.End(id, targetLength)] = command{shell, time.Now()}
	s.emit(event.CommandStarted{Role: event.RoleWork, Command: shell})
}

// commandEnds ignores the results of other tools. Not every agent gives the exit code.
func (s *session) commandEnds(id, output string, code *int, failed bool) {
	id = text.End(id, targetLength)
	started, known := s.commands[id]
	if delete(s.commands, id); !known {
		return
	}
	result := event.CommandFinished{
		Role: event.RoleWork, Command: started.text, Outcome: event.Passed, Detail: "ended",
		Seconds: time.Since(started.began).Round(time.Millisecond).Seconds(),
	}
	switch {
	case code != nil && *code != 0:
		result.Outcome, result.ExitCode, result.Detail = event.Failed, *code, fmt.Sprintf("exited with code %d", *code)
	case failed:
		result.Outcome, result.ExitCode, result.Detail = event.Failed, 1, "failed"
	case code != nil:
		result.Detail = "passed"
	}
	var plain strings.Builder
	_, _ = text.NewPlainFilter(&plain).Write([]byte(output))
	if kept := s.piece(plain.String()); kept != "" {
		s.emit(event.Output{Stream: "stdout", Text: kept})
	}
	s.emit(result)
}

func (s *session) ends(succeeded bool, failure string) {
	if s.succeeded, s.failure = succeeded, failure; succeeded {
		s.failure = ""
	}
}

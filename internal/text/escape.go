package text

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	escape           = 0x1b
	bell             = 0x07
	maxSequenceBytes = 4096
)

// EscapeFilter is a writer that takes terminal control sequences out of a
// program's output, also when they are split between writes.
type EscapeFilter struct {
	out         io.Writer
	keepDrawing bool
	held        []byte // the start of an unfinished sequence or character
	afterReturn bool
	// drew and alternate say what Undo has to take back.
	drew, alternate bool
}

// NewPlainFilter drops every control sequence and ends lines with LF alone.
func NewPlainFilter(out io.Writer) *EscapeFilter { return &EscapeFilter{out: out} }

// NewScreenFilter lets a program draw: colours, cursor moves, the alternate
// screen. It drops what reaches beyond the picture: the clipboard, titles,
// links, and queries whose answers the terminal would type.
func NewScreenFilter(out io.Writer) *EscapeFilter { return &EscapeFilter{out: out, keepDrawing: true} }

func (f *EscapeFilter) Write(p []byte) (int, error) {
	data := append(f.held, p...)
	kept := make([]byte, 0, len(data))
	for len(data) > 0 {
		size := tokenSize(data)
		if size == 0 {
			break
		}
		kept = f.appendToken(kept, data[:size])
		data = data[size:]
	}
	f.held = slices.Clone(data)
	if len(kept) == 0 {
		return len(p), nil
	}
	_, err := f.out.Write(kept)
	return len(p), err
}

func (f *EscapeFilter) appendToken(kept, token []byte) []byte {
	r, size := utf8.DecodeRune(token)
	switch {
	case r == escape:
		if f.keepDrawing && onlyDraws(string(token)) {
			f.noteDrawing(string(token))
			return append(kept, token...)
		}
		return kept
	case f.keepDrawing && strings.ContainsRune("\r\n\b\a", r):
		return append(kept, token...)
	case r == '\r' || r == '\n':
		// A progress bar's redraws become lines; CRLF is one line end.
		if !f.afterReturn {
			kept = append(kept, '\n')
		}
		f.afterReturn = r == '\r'
		return kept
	case r < ' ' && r != '\t', r >= 0x7f && r <= 0x9f:
		return kept
	case r == utf8.RuneError && size == 1:
		token = []byte(string(utf8.RuneError))
	}
	f.afterReturn = false
	return append(kept, token...)
}

func (f *EscapeFilter) noteDrawing(sequence string) {
	f.drew = true
	if strings.HasPrefix(sequence, "\x1b[?") && (strings.Contains(sequence, "47") || strings.Contains(sequence, "1049")) {
		f.alternate = strings.HasSuffix(sequence, "h")
	}
}

// Undo returns the sequences that bring the terminal back to its usual state, so
// that a program cannot hide or garble what is written after it.
func (f *EscapeFilter) Undo() string {
	// Colours, cursor, wrapping, key modes, character set, scrolling region, the text below.
	const usual = "\x1b[0m\x1b[?25h\x1b[?7h\x1b[?1l\x1b>\x1b(B\x1b7\x1b[r\x1b8\x1b[J"
	undo := ""
	if f.alternate {
		undo = "\x1b[?1049l"
	}
	if f.drew {
		undo += usual
	}
	f.drew, f.alternate = false, false
	return undo
}

// tokenSize measures the character or sequence that data starts with; 0 means
// that it is not complete yet.
func tokenSize(data []byte) int {
	if data[0] != escape {
		if !utf8.FullRune(data) {
			return 0
		}
		_, size := utf8.DecodeRune(data)
		return size
	}
	for i := 1; i < len(data); i++ {
		b := data[i]
		isString := strings.IndexByte("]PX^_", data[1]) >= 0
		switch {
		case i >= maxSequenceBytes:
			return i
		case i == 1 && (isString || b == '['):
		case isString:
			if b == bell || b == '\\' && data[i-1] == escape {
				return i + 1
			}
			if b == '\n' { // an unterminated string must not swallow the lines after it
				return i
			}
		case b < ' ' || b > '~':
			return i
		case b >= '@', b >= '0' && data[1] != '[':
			return i + 1
		}
	}
	return 0
}

func onlyDraws(sequence string) bool {
	body, isControl := strings.CutPrefix(sequence, "\x1b[")
	if !isControl {
		return slices.Contains([]string{"7", "8", "=", ">", "D", "E", "M", "(B", "(0"}, sequence[1:])
	}
	if body == "" {
		return false
	}
	parameters, final := body[:len(body)-1], body[len(body)-1:]
	if modes, private := strings.CutPrefix(parameters, "?"); private {
		// Cursor keys, wrapping, cursor blink and visibility, the alternate screen.
		allowed := []string{"1", "7", "12", "25", "47", "1047", "1049"}
		return strings.Contains("hl", final) &&
			!slices.ContainsFunc(strings.Split(modes, ";"), func(m string) bool { return !slices.Contains(allowed, m) })
	}
	return strings.Trim(parameters, "0123456789;:") == "" && strings.Contains("@ABCDEFGHJKLMPSTXZ`bdfmrsu", final)
}

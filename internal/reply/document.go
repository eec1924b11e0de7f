package reply

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A line of a file remembers its bytes, so that untouched lines stay as they are.
type line struct {
	text string
	end  string
	// key is equal for lines that differ only in white space, and 0 for a blank one.
	key int32
	// origin is the line's number before the reply, or 0 for a new line.
	origin int32
	legacy bool // the bytes are Windows-1252, not UTF-8
}

// A document is a decoded text file.
type document struct {
	lines []line
	keys  map[string]int32
	form  form
	// newline and legacy say how new lines are written.
	newline        string
	legacy         bool
	noFinalNewline bool
}

func newDocument() *document {
	return &document{keys: map[string]int32{"": 0}, newline: "\n"}
}

// decode fails for a binary file.
func decode(content []byte) (*document, bool) {
	d := newDocument()
	text, ok := d.form.decode(content)
	if !ok {
		return nil, false
	}
	separator := "\n"
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		separator, d.newline = "\r", "\r"
	}
	var crlf, legacyLines, unicodeLines int
	d.lines = make([]line, 0, strings.Count(text, separator)+1)
	for raw := range strings.SplitAfterSeq(text, separator) {
		if raw == "" {
			break
		}
		l := line{text: strings.TrimRight(raw, "\r\n"), origin: int32(len(d.lines) + 1)}
		l.end = raw[len(l.text):]
		if l.legacy = !utf8.ValidString(l.text); l.legacy {
			l.text = decodeLegacy(l.text)
			legacyLines++
		} else if utf8.RuneCountInString(l.text) < len(l.text) {
			unicodeLines++
		}
		if l.end == "\r\n" {
			crlf++
		}
		l.key = d.keyOf(l.text)
		d.lines = append(d.lines, l)
	}
	if 2*crlf > strings.Count(text, "\n") {
		d.newline = "\r\n"
	}
	d.legacy = legacyLines > unicodeLines && d.form == plainUTF8
	d.noFinalNewline = len(d.lines) > 0 && d.lines[len(d.lines)-1].end == ""
	return d, true
}

func (d *document) keyOf(text string) int32 {
	text = squeezed(text)
	key, known := d.keys[text]
	if !known {
		key = int32(len(d.keys))
		d.keys[text] = key
	}
	return key
}

func (d *document) newLine(text string) line {
	return line{text: text, end: d.newline, key: d.keyOf(text), legacy: d.legacy}
}

func (d *document) texts() []string {
	texts := make([]string, len(d.lines))
	for i, l := range d.lines {
		texts[i] = l.text
	}
	return texts
}

// encode returns the file's bytes, or else the first line that its encoding cannot hold.
func (d *document) encode() (content []byte, unfit string) {
	var out strings.Builder
	for i, l := range d.lines {
		text, ok := l.text, true
		if l.legacy {
			text, ok = encodeLegacy(l.text)
		}
		if !ok {
			return nil, l.text
		}
		out.WriteString(text)
		switch last := i == len(d.lines)-1; {
		case last && d.noFinalNewline:
		case l.end == "" || (l.end[len(l.end)-1] != d.newline[len(d.newline)-1] && !last):
			out.WriteString(d.newline)
		default:
			out.WriteString(l.end)
		}
	}
	return d.form.encode(out.String()), ""
}

// rewrite replaces the text, and keeps the bytes of each line that is still there.
func (d *document) rewrite(texts []string) {
	old := d.lines
	head, tail := commonEnds(d.texts(), texts)
	unused := map[string][]int{}
	for i := head; i < len(old)-tail; i++ {
		unused[old[i].text] = append(unused[old[i].text], i)
	}
	lines, previous := slices.Clone(old[:head]), head-1
	for _, text := range texts[head : len(texts)-tail] {
		places := unused[text]
		if len(places) == 0 {
			lines = append(lines, d.newLine(text))
			continue
		}
		// Of equal lines, take the next one in the file's order.
		next, _ := slices.BinarySearch(places, previous+1)
		previous = places[min(next, len(places)-1)]
		lines = append(lines, old[previous])
	}
	d.lines = append(lines, old[len(old)-tail:]...)
}

// commonEnds counts the lines that a and b share at the start and at the end.
func commonEnds(a, b []string) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

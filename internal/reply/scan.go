package reply

import (
	"slices"
	"strings"
)

// A block is a fenced piece of a reply, or an edit or file that delimits itself.
type block struct {
	fence  fence    // zero when there is none
	intro  []string // the prose since the block before
	body   []string
	start  int // the line of the reply that opens it
	closed bool
}

// scanned is a reply cut into prose and blocks, without its reasoning.
type scanned struct {
	lines  []string
	prose  []string
	blocks []block
	// unfinishedThought is the line that opens reasoning which never ends, or -1.
	unfinishedThought int
	introStart        int
	endsInLine        bool // the last line has no newline
}

func scan(text string) *scanned {
	s := &scanned{lines: splitLines(strings.TrimPrefix(text, byteOrderMark)), unfinishedThought: -1}
	s.endsInLine = !strings.HasSuffix(text, "\n")
	for at := 0; at < len(s.lines) && len(s.blocks) <= maxBlocks; {
		at = s.step(at)
	}
	return s
}

// step reads what starts at a line, and returns the next line to read.
func (s *scanned) step(at int) int {
	if isBlank(s.lines[at]) {
		s.prose = append(s.prose, "")
		return at + 1
	}
	if next, ok := s.skipReasoning(at); ok {
		return next
	}
	s.unquoteFence(at)
	if lead, open, ok := openingFence(s.lines[at]); ok {
		if lead != "" {
			s.prose = append(s.prose, lead)
		}
		return s.readFenced(at, open)
	}
	if b, next, ok := unfencedBlock(s.lines, at); ok {
		// No marker ends a bare diff, so nothing shows that its last line is whole.
		if next == len(s.lines) && s.endsInLine && b.fence.info == "" && b.isDiff("") {
			b.closed = false
		}
		s.add(b)
		return next
	}
	s.prose = append(s.prose, s.lines[at])
	return at + 1
}

func (s *scanned) intro() []string { return slices.Clip(s.prose[s.introStart:]) }

func (s *scanned) add(b block) {
	b.intro = s.intro()
	s.blocks = append(s.blocks, b)
	s.introStart = len(s.prose)
}

func (s *scanned) readFenced(at int, open fence) int {
	b := block{fence: open, intro: s.intro(), start: at}
	rest := s.lines[at+1:]
	b.body = rest[:min(2, len(rest))] // enough for a name in a comment
	end := closingFence(rest, open, b.isMarkdown())
	if b.closed = end < len(rest); !b.closed {
		// A draft that was abandoned in reasoning has no closing fence.
		if last := lastReasoningEnd(rest); last >= 0 {
			return at + 1 + last
		}
	}
	b.body = dedent(rest[:end], open.indent)
	s.add(b)
	return at + end + 2
}

// unquoteFence takes a fenced block out of the Markdown quotation that holds it.
func (s *scanned) unquoteFence(at int) {
	inner, quoted := strings.CutPrefix(unindented(s.lines[at]), ">")
	if _, ok := parseFence(inner); !quoted || !ok {
		return
	}
	for ; at < len(s.lines); at++ {
		if inner, quoted = strings.CutPrefix(unindented(s.lines[at]), ">"); !quoted {
			return
		}
		s.lines[at] = strings.TrimPrefix(inner, " ")
	}
}

// Prose is the reply without reasoning and code blocks: the model's own summary.
// Lines that only name a block go with it.
func Prose(text string) string {
	s := scan(text)
	var lines []string
	for _, b := range s.blocks {
		intro := b.intro
		for len(intro) > 0 && isBlank(intro[len(intro)-1]) {
			intro = intro[:len(intro)-1]
		}
		if name, note := label(lastText(intro)); name != "" && note == "" {
			intro = intro[:len(intro)-1]
		}
		lines = append(append(lines, intro...), "")
	}
	lines = append(lines, s.intro()...)
	lines = slices.CompactFunc(lines, func(a, b string) bool { return a == "" && b == "" })
	return strings.TrimSpace(joinLines(lines))
}

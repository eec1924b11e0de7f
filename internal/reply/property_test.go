package reply_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"drydock/internal/reply"
)

// TestMain fixes rapid's defaults; -rapid.seed and -rapid.checks still override them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A codeLine is blank when it has no text.
type codeLine struct {
	depth int
	text  string
}

// A layout turns lines into text.
type layout struct {
	unit    string
	shift   int // levels added to every line
	newline string
}

func (l layout) render(sign string, lines []codeLine) string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(sign)
		if line.text != "" {
			out.WriteString(strings.Repeat(l.unit, line.depth+l.shift) + line.text)
		}
		out.WriteString(l.newline)
	}
	return out.String()
}

// A sample is a file and one change to it. The lines from top to bottom are quoted, and
// those from start to end give way to added.
type sample struct {
	lines, added            []codeLine
	top, start, end, bottom int
	layout                  layout
	mark                    string
	unended                 bool
}

func drawLines(t *rapid.T, count, depth int, word string, repeats bool) []codeLine {
	lines := make([]codeLine, count)
	for i := range lines {
		lines[i] = codeLine{depth, fmt.Sprintf("%s_%d = load(%d)", word, i, i)}
		switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
		case kind == 5 && i > 0 && i < count-1:
			lines[i] = codeLine{}
			continue
		case kind >= 3 && repeats && i > 0:
			lines[i].text = rapid.SampledFrom([]string{"pass", "count += 1", "}"}).Draw(t, "text")
		}
		depth = max(0, depth+rapid.IntRange(-1, 1).Draw(t, "step"))
	}
	return lines
}

func drawSample(t *rapid.T, repeats bool) sample {
	s := sample{
		layout:  layout{unit: rapid.SampledFrom([]string{"    ", "  ", "\t"}).Draw(t, "unit"), newline: rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "newline")},
		mark:    rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(t, "mark"),
		unended: rapid.Bool().Draw(t, "unended"),
	}
	// The first two lines show how wide a level is.
	s.lines = slices.Concat([]codeLine{{0, "if ready:"}, {1, "begin()"}}, drawLines(t, rapid.IntRange(1, 20).Draw(t, "lines"), 1, "old", repeats), []codeLine{{0, "finish()"}})
	s.start = rapid.IntRange(2, len(s.lines)-1).Draw(t, "start")
	s.end = min(len(s.lines), s.start+rapid.IntRange(0, 3).Draw(t, "removed"))
	s.added = drawLines(t, rapid.IntRange(1, 4).Draw(t, "added"), s.lines[s.start].depth, "new", false)
	s.top = max(0, s.start-rapid.IntRange(1, 3).Draw(t, "above"))
	s.bottom = min(len(s.lines), s.end+rapid.IntRange(0, 3).Draw(t, "below"))
	for s.lines[s.top].text == "" {
		s.top--
	}
	if repeats && rapid.IntRange(0, 3).Draw(t, "twin above") == 3 {
		n := s.bottom - s.top
		s.lines = slices.Concat(s.lines[s.top:s.bottom], s.lines)
		s.top, s.start, s.end, s.bottom = s.top+n, s.start+n, s.end+n, s.bottom+n
	}
	return s
}

func (s sample) edited() []codeLine {
	return slices.Concat(s.lines[:s.start], s.added, s.lines[s.end:])
}

func (s sample) bytes(lines []codeLine) string {
	text := s.mark + s.layout.render("", lines)
	if s.unended {
		return strings.TrimSuffix(text, s.layout.newline)
	}
	return text
}

var formats = []string{"diff", "bare diff", "unnumbered diff", "patch", "pair", "bare pair", "whole"}

// write renders the change as a model would, with the number that it claims for top.
func (s sample) write(format, path string, l layout, number int) string {
	above, removed, below := s.lines[s.top:s.start], s.lines[s.start:s.end], s.lines[s.end:s.bottom]
	hunk := l.render(" ", above) + l.render("-", removed) + l.render("+", s.added) + l.render(" ", below)
	header := fmt.Sprintf("@@ -%d,%d +%d,%d @@\n", number, s.bottom-s.top, number, len(above)+len(s.added)+len(below))
	replacement := pair(l.render("", s.lines[s.top:s.bottom]), l.render("", slices.Concat(above, s.added, below)))
	return map[string]string{
		"diff":            diffOf(path, header+hunk),
		"bare diff":       "--- a/" + path + "\n+++ b/" + path + "\n" + header + hunk,
		"unnumbered diff": diffOf(path, "@@ ... @@\n"+hunk),
		"patch":           "*** Begin Patch\n*** Update File: " + path + "\n@@\n" + hunk + "*** End Patch\n",
		"pair":            fenced(path, replacement),
		"bare pair":       path + "\n" + replacement,
		"whole":           fenced(path, layout{unit: s.layout.unit, newline: l.newline}.render("", s.edited())),
	}[format]
}

func (s sample) writeFaithfully(t *rapid.T, path string) string {
	return s.write(rapid.SampledFrom(formats).Draw(t, "format"), path, layout{unit: s.layout.unit, newline: "\n"}, s.top+1)
}

// twins lists the other places that have the quoted text, white space aside.
func (s sample) twins() (tops []int) {
	texts := func(lines []codeLine) (text string) {
		for _, line := range lines {
			if line.text != "" {
				text += line.text + "\n"
			}
		}
		return text
	}
	for top, line := range s.lines {
		if top != s.top && line.text != "" && strings.HasPrefix(texts(s.lines[top:]), texts(s.lines[s.top:s.bottom])) {
			tops = append(tops, top)
		}
	}
	return tops
}

func TestFaithfulEditAppliesAndKeepsOtherBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t, false)
		wantFiles(t, s.writeFaithfully(t, "a.py"), files{"a.py": s.bytes(s.lines)}, files{"a.py": s.bytes(s.edited())})
	})
}

func TestSloppyEditIsRightOrRefused(t *testing.T) {
	var applied, refused int
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t, true)
		drifted := layout{unit: s.layout.unit, newline: rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "reply's newline")}
		number := max(1, s.top+1+rapid.IntRange(-5, 5).Draw(t, "miscount"))
		// Drift or a miscount that lands exactly on a twin is a faithful edit of that twin.
		if twins := s.twins(); slices.Contains(twins, number-1) {
			number = s.top + 1
		} else if len(twins) == 0 {
			byDepth := func(a, b codeLine) int { return a.depth - b.depth }
			shown := slices.DeleteFunc(slices.Concat(s.lines[s.top:s.bottom], s.added), func(l codeLine) bool { return l.text == "" })
			switch rapid.SampledFrom([]string{"none", "shift", "unit"}).Draw(t, "drift") {
			case "shift":
				drifted.shift = rapid.IntRange(-slices.MinFunc(shown, byDepth).depth, 2).Draw(t, "shift")
			case "unit":
				// Only an indented quotation can show that the unit is another.
				if slices.MaxFunc(s.lines[s.top:s.bottom], byDepth).depth > 0 {
					drifted.unit = rapid.SampledFrom([]string{"    ", "  ", "\t"}).Draw(t, "reply's unit")
				}
			}
		}
		text := s.write(rapid.SampledFrom(formats).Draw(t, "format"), "a.py", drifted, number)
		got, refusal := read(t, text, files{"a.py": s.bytes(s.lines)})
		if refusal != nil {
			refused++
			return
		}
		if applied++; got["a.py"] != s.bytes(s.edited()) {
			t.Fatalf("file:\n%s\nreply:\n%s\ngot:\n%s\nwant:\n%s", s.bytes(s.lines), text, got["a.py"], s.bytes(s.edited()))
		}
	})
	if t.Logf("%d applied, %d refused", applied, refused); refused*3 > applied {
		t.Error("too many were refused")
	}
}

func TestOneBadEditRefusesAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := files{"bad.py": "x\nx\n"}
		parts := []string{rapid.SampledFrom([]string{
			fenced("bad.py", pair("x\n", "y\n")), diffOf("bad.py", "@@\n-z\n+y\n"), diffOf("gone.py", "@@\n-x\n+y\n"),
			fenced("../bad.py", "y\n"), fenced("bad.py", "# ... existing code ...\n"), fenced("bad.py", "<<<<<<< SEARCH\nx\n>>>>>>> REPLACE\n"),
		}).Draw(t, "bad")}
		for i := range rapid.IntRange(1, 3).Draw(t, "good") {
			s, path := drawSample(t, false), fmt.Sprintf("good%d.py", i)
			before[path] = s.bytes(s.lines)
			parts = append(parts, s.writeFaithfully(t, path))
		}
		text := strings.Join(rapid.Permutation(parts).Draw(t, "order"), "\n")
		if got, refusal := read(t, text, before); refusal == nil || strings.Contains(refusal.Error(), "good") {
			t.Fatalf("got %q, %v from:\n%s", got, refusal, text)
		}
	})
}

// drawReply edits a.py and creates b.py.
func drawReply(t *rapid.T) (text string, before, want files) {
	s := drawSample(t, false)
	created := layout{unit: "    ", newline: "\n"}.render("", drawLines(t, rapid.IntRange(1, 6).Draw(t, "length"), 0, "made", true))
	parts := rapid.Permutation([]string{s.writeFaithfully(t, "a.py"), "**b.py**\n```python\n" + created + "```\n"}).Draw(t, "order")
	return "Two changes.\n\n" + strings.Join(parts, "\n"), files{"a.py": s.bytes(s.lines)}, files{"a.py": s.bytes(s.edited()), "b.py": created}
}

func TestCutOffReplyWritesNoHalfFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, before, want := drawReply(t)
		for cut := rapid.IntRange(0, 19).Draw(t, "first cut"); cut < len(text); cut += 20 {
			got, _ := read(t, text[:cut], before)
			for path, content := range got {
				if old, existed := before[path]; content != want[path] && (!existed || content != old) {
					t.Fatalf("%s is %q after:\n%s", path, content, text[:cut])
				}
			}
		}
	})
}

func TestContinuedReplyIsWholeOrRefused(t *testing.T) {
	var whole, refused int
	rapid.Check(t, func(t *rapid.T) {
		text, before, want := drawReply(t)
		cut := 1 + int(rapid.Uint32().Draw(t, "cut")*2654435761>>8)%(len(text)-1) // rapid favours small numbers
		from := cut
		if rapid.Bool().Draw(t, "repeats the cut line") {
			from = strings.LastIndexByte(text[:cut], '\n') + 1
		}
		joined, ok := reply.Continue(text[:cut], text[from:])
		got, refusal := read(t, joined, before)
		if !ok || refusal != nil {
			refused++
			return
		}
		if whole++; len(got) != len(want) || got["a.py"] != want["a.py"] || got["b.py"] != want["b.py"] {
			t.Fatalf("%q and %q gave:\n%s", text[:cut], text[from:], joined)
		}
	})
	if t.Logf("%d whole, %d refused", whole, refused); refused*3 > whole {
		t.Error("too many were refused")
	}
}

func TestPairsInOneReplyActInTurn(t *testing.T) {
	lines := func(least, most int) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(strings.SplitAfter("a\n\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk", "\n")[:11]), least, most)
	}
	rapid.Check(t, func(t *rapid.T) {
		before := files{"a.py": strings.Join(lines(4, 14).Draw(t, "file"), "")}
		now, pairs := before, ""
		for range 6 {
			have := strings.SplitAfter(now["a.py"], "\n")
			start := rapid.IntRange(0, len(have)-1).Draw(t, "start")
			search := strings.Join(have[start:min(len(have), start+rapid.IntRange(1, 3).Draw(t, "length"))], "")
			if strings.TrimSpace(search) == "" {
				continue
			}
			next := pair(search, strings.Join(lines(0, 3).Draw(t, "replacement"), ""))
			after, refusal := read(t, fenced("a.py", next), now)
			if refusal != nil {
				wantRefusal(t, fenced("a.py", pairs+next), before, refusal.Problems[0].Cause)
				continue
			}
			now, pairs = after, pairs+next
			wantFiles(t, fenced("a.py", pairs), before, now)
		}
	})
}

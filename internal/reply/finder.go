package reply

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A finder looks for text in a document. It compares the lines that are not blank,
// without their white space, and starts from the rarest of them.
type finder struct {
	path   string
	doc    *document
	budget *budget
	// solid lists the lines that are not blank.
	solid []int32
	// The places in solid that have a key form a chain from first[key] through next; 0 ends it.
	first, next, count []int32
}

// A match is a place where a hunk's old text is.
type match struct {
	// start and end include the blank lines that the hunk has at its edges.
	start, end int
	// line is where the hunk's first line would be if it quoted the blank lines rightly.
	line  int
	exact bool
}

func newFinder(path string, doc *document, b *budget) *finder {
	b.charge(len(doc.lines) + len(doc.keys))
	f := &finder{
		path: path, doc: doc, budget: b, solid: make([]int32, 0, len(doc.lines)),
		first: make([]int32, len(doc.keys)), count: make([]int32, len(doc.keys)),
	}
	for i := range doc.lines {
		if doc.lines[i].key != 0 {
			f.solid = append(f.solid, int32(i))
		}
	}
	f.next = make([]int32, len(f.solid))
	for place, at := range slices.Backward(f.solid) {
		key := doc.lines[at].key
		f.next[place], f.first[key] = f.first[key], int32(place+1)
		f.count[key]++
	}
	return f
}

// keyOf is 0 for a line that the document does not have.
func (f *finder) keyOf(text string) int32 {
	if key := f.doc.keys[squeezed(text)]; int(key) < len(f.count) && f.count[key] > 0 {
		return key
	}
	return 0
}

// places yields each place in solid that has the key.
func (f *finder) places(key int32) func(func(int) bool) {
	return func(yield func(int) bool) {
		for place := f.first[key]; place != 0 && !f.budget.spent(); place = f.next[place-1] {
			f.budget.charge(1)
			if !yield(int(place - 1)) {
				return
			}
		}
	}
}

// keysOf has a key for each line that is not blank.
func (f *finder) keysOf(lines []string) []int32 {
	var keys []int32
	for _, text := range withoutBlanks(lines) {
		keys = append(keys, f.keyOf(text))
	}
	return keys
}

func (f *finder) rarest(keys []int32) int32 {
	return slices.MinFunc(keys, func(a, b int32) int { return int(f.count[a] - f.count[b]) })
}

func (f *finder) find(old []string) []match {
	keys := f.keysOf(old)
	if len(keys) == 0 {
		return nil
	}
	rarest := slices.Index(keys, f.rarest(keys))
	var matches []match
	for place := range f.places(keys[rarest]) {
		if start := place - rarest; start >= 0 && start+len(keys) <= len(f.solid) && f.agrees(start, keys) {
			matches = append(matches, f.measure(old, int(f.solid[start]), int(f.solid[start+len(keys)-1])+1))
		}
	}
	return matches
}

func (f *finder) agrees(start int, keys []int32) bool {
	for i, key := range keys {
		f.budget.charge(1)
		if f.doc.lines[f.solid[start+i]].key != key {
			return false
		}
	}
	return true
}

// measure widens a match by the hunk's outer blank lines, as far as the file has them.
func (f *finder) measure(old []string, start, end int) match {
	f.budget.charge(200 + len(old)) // matches are held until all hunks are found, so this bounds memory
	lines, m := f.doc.lines, match{start: start, end: end, line: start}
	for i := 0; isBlank(old[i]); i++ {
		if m.line--; m.start > 0 && lines[m.start-1].key == 0 {
			m.start--
		}
	}
	for i := len(old) - 1; isBlank(old[i]) && m.end < len(lines) && lines[m.end].key == 0; i-- {
		m.end++
	}
	m.exact = slices.EqualFunc(lines[m.start:m.end], old, func(l line, text string) bool {
		f.budget.charge(len(text) / 64)
		return strings.TrimRight(l.text, " \t") == strings.TrimRight(text, " \t")
	})
	return m
}

// widen makes whole lines of a search that starts or ends inside a line. It returns a
// numbered hunk for each place, up to a few, and never cuts through a word.
func (f *finder) widen(h hunk) []hunk {
	text, search := joinLines(f.doc.texts()), strings.Join(h.before(), "\n")
	f.budget.charge(len(f.doc.lines) + len(text)/8)
	var found []hunk
	for from := 0; len(found) < maxListedPlaces && !f.budget.spent(); {
		offset := strings.Index(text[from:], search)
		if offset < 0 {
			break
		}
		start := from + offset
		end := start + len(search)
		f.budget.charge(10 + len(search)/8)
		if from = start + 1; end == len(text) || splitsWord(text, start) || splitsWord(text, end) {
			continue
		}
		lead := text[strings.LastIndexByte(text[:start], '\n')+1 : start]
		rest, _, _ := strings.Cut(text[end:], "\n")
		found = append(found, hunk{
			hunkHeader: hunkHeader{numbered: true, start: strings.Count(text[:start], "\n") + 1},
			steps:      stepsAround(strings.Split(lead+search+rest, "\n"), strings.Split(lead+strings.Join(h.after(), "\n")+rest, "\n")),
		})
	}
	return found
}

func splitsWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return isWordRune(before) && isWordRune(after)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

package reply

import (
	"cmp"
	"slices"
)

// A splice replaces the lines from start to end.
type splice struct {
	start, end int
	lines      []line
}

// applyHunks applies a diff's hunks together, and search/replace pairs in turn.
func (t *tree) applyHunks(target *file, hunks []hunk) *Problem {
	doc, p := t.text(target)
	if p != nil {
		return p
	}
	if hunks[0].searched {
		return t.applyPairs(target.path, doc, hunks)
	}
	return doc.splice(target.path, t.place(newFinder(target.path, doc, &t.budget), doc.style(), hunks))
}

// place finds every hunk in the text as it is, and reports each one that fails.
func (t *tree) place(f *finder, style indentStyle, hunks []hunk) []splice {
	var placements []placement
	for _, h := range hunks {
		if h.changes() && !t.isHopeless() {
			found, p := f.locate(h)
			t.report(p)
			placements = append(placements, found...)
		}
	}
	var splices []splice
	numbersHold := f.numbersHold(placements)
	for _, place := range placements {
		if place.hunk.changes() && !t.isHopeless() {
			found, p := f.splices(place, numbersHold, style)
			t.report(p)
			splices = append(splices, found...)
		}
	}
	return splices
}

func (f *finder) splices(place placement, numbersHold bool, style indentStyle) ([]splice, *Problem) {
	m, p := f.choose(place, numbersHold)
	if p != nil {
		return nil, p
	}
	f.budget.charge(m.end - m.start)
	h := place.hunk
	if marker := findElision(f.path, h.before(), h.after()); marker != "" {
		return nil, problem(Elided, f.path, "The edit would put this line in place of real text:\n%s", marker)
	}
	positions := f.doc.align(h, m)
	indented, ok := reindent(f.path, h, f.doc.quotedLines(h, positions), style)
	if !ok {
		return nil, problem(NotFound, f.path, "The edit's indentation does not fit the file's, which is:\n%s", f.listing(m.start, m.end))
	}
	if m.end == len(f.doc.lines) && h.oldUnended != h.newUnended {
		f.doc.noFinalNewline = h.newUnended
	}
	return f.doc.cut(h, indented, positions, m.start), nil
}

// align gives each step the line that it quotes, or -1 for an added line and for a
// blank one that the file does not have.
func (d *document) align(h hunk, m match) []int {
	positions, at := make([]int, len(h.steps)), m.start
	for i, s := range h.steps {
		if s.action == added || (isBlank(s.text) && (at == m.end || d.lines[at].key != 0)) {
			positions[i] = -1
			continue
		}
		for !isBlank(s.text) && d.lines[at].key == 0 {
			at++
		}
		positions[i] = at
		at++
	}
	return positions
}

// quotedLines has the file's own text for each step that quotes a line.
func (d *document) quotedLines(h hunk, positions []int) []string {
	texts := make([]string, len(h.steps))
	for i, at := range positions {
		if at >= 0 {
			texts[i] = d.lines[at].text
		}
	}
	return texts
}

// cut makes a splice of each run of changes, so that hunks may share context. A line
// that is removed and added again keeps its bytes.
func (d *document) cut(h hunk, indented []string, positions []int, start int) []splice {
	reusable := map[string][]line{}
	for i, s := range h.steps {
		if s.action == removed && positions[i] >= 0 {
			reusable[s.text] = append(reusable[s.text], d.lines[positions[i]])
		}
	}
	var splices []splice
	current := splice{start: start, end: start}
	flush := func(next int) {
		if current.end > current.start || len(current.lines) > 0 {
			splices = append(splices, current)
		}
		current = splice{start: next, end: next}
	}
	for i, s := range h.steps {
		switch at := positions[i]; {
		case s.action == added && len(reusable[s.text]) > 0:
			current.lines = append(current.lines, reusable[s.text][0])
			reusable[s.text] = reusable[s.text][1:]
		case s.action == added:
			current.lines = append(current.lines, d.newLine(indented[i]))
		case at < 0:
		case s.action == kept:
			flush(at + 1)
		default:
			// Blank lines that the hunk left out go only with removed lines on both sides.
			if current.end == current.start && at > current.end {
				flush(at)
			}
			current.end = at + 1
		}
	}
	flush(0)
	return splices
}

// splice applies all the splices, or none if two overlap.
func (d *document) splice(path string, splices []splice) *Problem {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	for i := 1; i < len(splices); i++ {
		if a, b := splices[i-1], splices[i]; b.start < a.end || b.end == a.start {
			return problem(Conflict, path, "Two hunks change line %d. Join them into one.", b.start+1)
		}
	}
	if len(splices) == 1 { // the common case needs no copy
		d.lines = slices.Replace(d.lines, splices[0].start, splices[0].end, splices[0].lines...)
		return nil
	}
	lines, at := make([]line, 0, len(d.lines)), 0
	for _, s := range splices {
		lines = append(append(lines, d.lines[at:s.start]...), s.lines...)
		at = s.end
	}
	d.lines = append(lines, d.lines[at:]...)
	return nil
}

package reply

import (
	"slices"
	"strings"
)

// A placement is a hunk and the places where it could go.
type placement struct {
	hunk    hunk
	matches []match
}

// locate finds a hunk as it is written, or else as it was probably meant.
func (f *finder) locate(h hunk) ([]placement, *Problem) {
	if matches := f.find(h.before()); len(matches) > 0 || firstText(h.before()) == "" {
		return []placement{{h, matches}}, nil
	}
	if bare, ok := h.withoutLineNumbers(); ok {
		if matches := f.find(bare.before()); len(matches) > 0 {
			return []placement{{bare, matches}}, nil
		}
	}
	if pieces, ok := h.splitAtGaps(); ok {
		return f.locatePieces(pieces)
	}
	if h.searched {
		switch wide := f.widen(h); {
		case len(wide) == 1:
			return []placement{{wide[0], f.find(wide[0].before())}}, nil
		case len(wide) > 1:
			var matches []match
			for _, w := range wide {
				matches = append(matches, match{start: w.start - 1})
			}
			return nil, f.ambiguous(h, matches)
		}
	}
	return nil, f.notFound(h)
}

// locatePieces finds the parts of one hunk, which come in the file's order.
func (f *finder) locatePieces(pieces []hunk) ([]placement, *Problem) {
	var placements []placement
	from, section := 0, ""
	for _, piece := range pieces {
		if firstText(piece.before()) == "" {
			return nil, f.unanchored(piece)
		}
		matches := slices.DeleteFunc(f.find(piece.before()), func(m match) bool { return m.end <= from })
		if len(matches) == 0 {
			return nil, f.notFound(piece)
		}
		if piece.section == "" {
			piece.section = section
		}
		from, section = matches[0].end, firstText(piece.before())
		placements = append(placements, placement{piece, matches})
	}
	return placements, nil
}

// isStated reports whether the hunk's number names this line, as the file is now or
// as it was before the reply.
func (f *finder) isStated(h hunk, m match) bool {
	return h.numbered && (m.line+1 == h.start || int(f.doc.lines[m.start].origin) == h.start+m.start-m.line)
}

// numbersHold is false if a hunk that has only one place shows the numbers to be wrong.
func (f *finder) numbersHold(placements []placement) bool {
	return !slices.ContainsFunc(placements, func(p placement) bool {
		return p.hunk.numbered && len(p.matches) == 1 && !f.isStated(p.hunk, p.matches[0])
	})
}

// choose picks the one place that all the evidence points to. It never takes the
// first or the nearest.
func (f *finder) choose(p placement, numbersHold bool) (match, *Problem) {
	h := p.hunk
	if len(p.matches) == 0 {
		return f.placeByNumber(h, numbersHold)
	}
	left := p.matches
	narrow := func(keep func(match) bool) {
		if kept := slices.DeleteFunc(slices.Clone(left), func(m match) bool { return !keep(m) }); len(kept) > 0 {
			left = kept
		}
	}
	if h.atEnd || h.oldUnended {
		narrow(func(m match) bool { return m.end > int(f.solid[len(f.solid)-1]) })
	}
	if len(left) > 1 && h.section != "" {
		if start, end, ok := f.scope(h); ok {
			narrow(func(m match) bool { return m.end > start && m.line < end })
		}
	}
	stated := slices.IndexFunc(left, func(m match) bool { return numbersHold && f.isStated(h, m) })
	candidates := left
	narrow(func(m match) bool { return m.exact })
	if stated >= 0 {
		if !slices.Contains(left, candidates[stated]) {
			return match{}, f.ambiguous(h, candidates)
		}
		narrow(func(m match) bool { return f.isStated(h, m) })
	}
	if len(left) > 1 {
		return match{}, f.ambiguous(h, left)
	}
	return left[0], nil
}

// scope returns the lines that belong to the hunk's section, going by indentation.
func (f *finder) scope(h hunk) (start, end int, ok bool) {
	end = len(f.doc.lines)
	for _, section := range withoutBlanks([]string{h.outerSection, h.section}) {
		heads := slices.DeleteFunc(f.find([]string{section}), func(m match) bool { return m.start < start || m.start >= end })
		if len(heads) != 1 {
			return 0, 0, false
		}
		start = heads[0].start
		depth := len(indentOf(f.doc.lines[start].text))
		for i := start + 1; i < end; i++ {
			if l := f.doc.lines[i]; l.key != 0 && len(indentOf(l.text)) <= depth && !strings.ContainsAny(unindented(l.text)[:1], "{)") {
				end = i
			}
			f.budget.charge(1)
		}
	}
	return start, end, true
}

// placeByNumber places a hunk that quotes no text.
func (f *finder) placeByNumber(h hunk, numbersHold bool) (match, *Problem) {
	lines, blanks := f.doc.lines, len(h.before())
	start := h.start - min(blanks, 1)
	switch {
	case len(f.solid) == 0 && blanks == len(lines):
		start = 0
	case h.atEnd:
		start = len(lines) - blanks
	case !h.numbered || !numbersHold || (blanks == 0 && h.oldCount != 0) || f.hasMoved(start) || f.repeatsFile(h):
		return match{}, f.unanchored(h)
	}
	if start < 0 || start+blanks > len(lines) || slices.ContainsFunc(lines[start:start+blanks], func(l line) bool { return l.key != 0 }) {
		return match{}, f.unanchored(h)
	}
	return match{start: start, end: start + blanks}, nil
}

// hasMoved reports whether earlier edits have given a line number two meanings.
func (f *finder) hasMoved(number int) bool {
	return number > 0 && number <= len(f.doc.lines) && int(f.doc.lines[number-1].origin) != number
}

// repeatsFile holds for an insertion at the top that is really a new version of the file.
func (f *finder) repeatsFile(h hunk) bool {
	return h.start == 0 && len(f.solid) > 0 && slices.Contains(h.after(), f.doc.lines[f.solid[0]].text)
}

package reply

import "slices"

// A batch holds the splices of search/replace pairs that cannot affect each other.
// Each pair sees the text that the pairs before it left, yet indexing the file anew
// for each would take quadratic time.
type batch struct {
	finder  *finder
	style   indentStyle
	splices []splice
	// touched has the lines that the splices replace or part; added, the keys that they bring.
	touched map[int]bool
	added   map[int32]bool
}

func newBatch(path string, doc *document, b *budget) *batch {
	return &batch{finder: newFinder(path, doc, b), style: doc.style(), touched: map[int]bool{}, added: map[int32]bool{}}
}

// applyPairs gives the result of applying the pairs one after the other.
func (t *tree) applyPairs(path string, doc *document, pairs []hunk) *Problem {
	b := newBatch(path, doc, &t.budget)
	for _, h := range pairs {
		if len(b.splices) > 0 && !b.leavesAlone(h.before()) && !t.isHopeless() {
			if p := doc.splice(path, b.splices); p != nil {
				return p
			}
			b = newBatch(path, doc, &t.budget)
		}
		b.add(t.place(b.finder, b.style, []hunk{h}))
	}
	return doc.splice(path, b.splices)
}

func (b *batch) add(splices []splice) {
	for _, s := range splices {
		if s.start == s.end {
			b.touched[s.start-1], b.touched[s.start] = true, true
		}
		for at := s.start; at < s.end; at++ {
			b.touched[at] = true
		}
		for _, l := range s.lines {
			b.added[l.key] = true
		}
	}
	b.splices = append(b.splices, splices...)
}

// leavesAlone holds if the text is in the file, and the splices neither make nor break
// a match. That is so when they add no copy of one of its lines, and stay clear of
// every place that has that line.
func (b *batch) leavesAlone(old []string) bool {
	f := b.finder
	keys := f.keysOf(old)
	anchors := slices.DeleteFunc(slices.Clone(keys), func(key int32) bool { return b.added[key] })
	if len(anchors) == 0 || len(f.find(old)) == 0 {
		return false
	}
	anchor := f.rarest(anchors)
	offset, blanks := slices.Index(keys, anchor), len(old)-len(keys)
	for place := range f.places(anchor) {
		first, last := 0, len(f.doc.lines)
		if at := place - offset; at >= 0 {
			first = int(f.solid[at])
		}
		if at := place - offset + len(keys) - 1; at < len(f.solid) {
			last = int(f.solid[at])
		}
		for at := first - blanks; at <= last+blanks; at++ {
			if f.budget.charge(1); b.touched[at] {
				return false
			}
		}
	}
	return true
}

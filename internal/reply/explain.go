package reply

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	maxListedLines  = 12
	maxListedPlaces = 5
)

func (f *finder) notFound(h hunk) *Problem {
	old := withoutBlanks(h.before())
	detail := "These lines are not in the file, or not in this order:\n" + quote(old)
	for _, text := range old {
		if f.keyOf(text) == 0 && len(old) > 1 {
			detail += "The first that the file does not have at all is:\n" + quote([]string{text})
			break
		}
	}
	if start, ok := f.closest(old); ok {
		detail += "The closest lines of the file are:\n" + f.listing(start-1, start+len(h.before())+1)
	}
	return problem(NotFound, f.path, "%sCopy the lines exactly, without their numbers.", detail)
}

// closest returns where most of the lines agree, or else the line most like the first.
func (f *finder) closest(old []string) (start int, ok bool) {
	const mostPlaces = 20 // a commoner line says little
	votes, best := map[int]int{}, 0
	for i, text := range old {
		if key := f.keyOf(text); f.count[key] <= mostPlaces {
			for place := range f.places(key) {
				first := max(0, place-i)
				if votes[first] += len(text); votes[first] > best {
					best, start = votes[first], int(f.solid[first])
				}
			}
		}
	}
	if best > 0 {
		return start, true
	}
	wanted := clip(strings.TrimSpace(old[0]), maxQuotedBytes)
	for _, at := range f.solid {
		shared := sharedEnds(wanted, strings.TrimSpace(f.doc.lines[at].text))
		if f.budget.charge(1 + shared/16); shared > best {
			best, start = shared, int(at)
		}
	}
	return start, 3*best >= len(wanted)
}

// sharedEnds counts the bytes that two texts share at their start and end.
func sharedEnds(a, b string) int {
	shorter, head, tail := min(len(a), len(b)), 0, 0
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head + tail
}

func (f *finder) ambiguous(h hunk, matches []match) *Problem {
	var numbers []string
	var places strings.Builder
	for _, m := range matches[:min(len(matches), maxListedPlaces)] {
		numbers = append(numbers, strconv.Itoa(m.start+1))
		places.WriteString("\n" + f.listing(m.start-2, m.start+2))
	}
	if len(matches) > maxListedPlaces {
		numbers = append(numbers, "and more")
	}
	return problem(Ambiguous, f.path, "The text fits several places (lines %s). Quote enough lines around it to fit only one.\n%sThe places start:%s",
		strings.Join(numbers, ", "), quote(h.before()), strings.TrimSuffix(places.String(), "\n"))
}

func (f *finder) unanchored(h hunk) *Problem {
	return problem(Ambiguous, f.path, "Nothing shows where this change goes. Quote unchanged lines above and below it:\n%s", quote(h.after()))
}

// listing shows lines of the file with their numbers.
func (f *finder) listing(start, end int) string {
	var out strings.Builder
	start = max(start, 0)
	for i := start; i < min(end, len(f.doc.lines), start+maxListedLines); i++ {
		fmt.Fprintf(&out, "%5d | %s\n", i+1, clip(f.doc.lines[i].text, maxQuotedBytes))
	}
	return out.String()
}

func quote(lines []string) string {
	var out strings.Builder
	for _, line := range lines[:min(len(lines), maxListedLines/2)] {
		fmt.Fprintf(&out, "      | %s\n", clip(line, maxQuotedBytes))
	}
	return out.String()
}

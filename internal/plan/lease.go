package plan

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Allows reports whether the lease covers a clean, slash-separated path of the
// project. A bad glob covers nothing.
func (t Task) Allows(path string) bool {
	return len(t.Paths) == 0 || slices.ContainsFunc(t.Paths, func(pattern string) bool {
		if differEarly(pattern, path) {
			return false
		}
		globs, _ := compile(pattern)
		names := strings.Split(path, "/")
		return slices.ContainsFunc(globs, func(g glob) bool { return g.matches(names) })
	})
}

// Overlap reports whether two declared leases could cover one path. In doubt it
// says yes. A task that declares none overlaps with nothing.
func Overlap(a, b Task) bool {
	for _, left := range a.Paths {
		for _, right := range b.Paths {
			if !differEarly(left, right) && patternsMeet(left, right) {
				return true
			}
		}
	}
	return false
}

// differEarly tells most patterns apart by their plain beginnings, without
// compiling them: the scheduler asks about many pairs.
func differEarly(a, b string) bool {
	a, b = strings.TrimPrefix(a, "./"), strings.TrimPrefix(b, "./")
	for a != "" && b != "" {
		var left, right string
		left, a, _ = strings.Cut(a, "/")
		right, b, _ = strings.Cut(b, "/")
		if !plainName(left) || !plainName(right) {
			return false
		}
		if left != right {
			return true
		}
	}
	return false
}

func plainName(segment string) bool {
	return segment != "" && segment != "." && !strings.ContainsAny(segment, special)
}

func patternsMeet(a, b string) bool {
	lefts, _ := compile(a)
	rights, _ := compile(b)
	return slices.ContainsFunc(lefts, func(left glob) bool { return slices.ContainsFunc(rights, left.meets) })
}

func (g glob) matches(names []string) bool {
	// reached[n] says that the segments so far can match the first n names.
	reached := make([]bool, len(names)+1)
	reached[0] = true
	for _, segment := range g {
		if segment == anyDepth {
			for n := range names {
				reached[n+1] = reached[n+1] || reached[n]
			}
			continue
		}
		for n, name := range slices.Backward(names) {
			reached[n+1] = reached[n] && doublestar.MatchUnvalidated(segment, name)
		}
		reached[0] = false
	}
	return reached[len(names)]
}

// meets reports whether some path could match both globs.
func (g glob) meets(other glob) bool {
	// row[j] says that one path can match g[:i] and other[:j]; next is for i+1.
	row := make([]bool, len(other)+1)
	row[0] = true
	for i := 0; ; i++ {
		next := make([]bool, len(other)+1)
		for j := range row {
			left, right := i < len(g), j < len(other)
			switch {
			case !row[j]:
			case left && g[i] == anyDepth || right && other[j] == anyDepth:
				// It either ends here, or takes the other side's next segment.
				next[j] = true
				if right {
					row[j+1] = true
				}
			case left && right && segmentsMeet(g[i], other[j]):
				next[j+1] = true
			}
		}
		if i == len(g) {
			return row[len(other)]
		}
		row = next
	}
}

// segmentsMeet is exact if either is a literal name. Two with wildcards are
// told apart only by how they begin and end.
func segmentsMeet(a, b string) bool {
	if name, literal := literalName(a); literal {
		return doublestar.MatchUnvalidated(b, name)
	}
	if name, literal := literalName(b); literal {
		return doublestar.MatchUnvalidated(a, name)
	}
	headA, headB := a[:strings.IndexAny(a, special)], b[:strings.IndexAny(b, special)]
	tailA, tailB := a[strings.LastIndexAny(a, special)+1:], b[strings.LastIndexAny(b, special)+1:]
	return (strings.HasPrefix(headA, headB) || strings.HasPrefix(headB, headA)) &&
		(strings.HasSuffix(tailA, tailB) || strings.HasSuffix(tailB, tailA))
}

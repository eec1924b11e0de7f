package weakening

import (
	"cmp"
	"slices"
)

// suite is the units of the changed files, on one side of the change.
type suite struct {
	units   []*unit
	helpers map[string]*unit
	called  map[string]bool
	// bodies has the code of each test that runs.
	bodies map[string]bool
	totals map[*unit]total
}

// total is what a unit asserts and skips, with the helpers that it calls.
type total struct{ assertions, skipped int }

func newSuite(units []*unit) *suite {
	s := &suite{units: units, helpers: map[string]*unit{}, called: map[string]bool{}, bodies: map[string]bool{}, totals: map[*unit]total{}}
	for _, u := range units {
		for _, name := range u.calls {
			s.called[name] = true
		}
		if u.isTest && u.skipped == 0 {
			s.bodies[u.body.String()] = true
		}
		if !u.isTest || languageOf(u.file) == cFamily {
			s.helpers[u.name], s.helpers[u.file+"\x00"+u.name] = u, u
		}
	}
	// Only a helper's own assertions count here, so the order of units does not matter.
	asserting := map[*unit]bool{}
	for _, u := range units {
		asserting[u] = !u.isTest && slices.ContainsFunc(u.assertions, func(a assertion) bool { return !a.incidental })
	}
	for _, u := range units {
		for _, call := range u.plainCalls {
			if u.isTest && asserting[s.helper(u, call.code.text(0))] {
				u.assertions = append(u.assertions, assertion{claim: call.code, returnsBefore: call.returnsBefore})
			}
		}
	}
	return s
}

// helper prefers the one in the caller's own file.
func (s *suite) helper(caller *unit, name string) *unit {
	return cmp.Or(s.helpers[caller.file+"\x00"+name], s.helpers[name])
}

func (s *suite) total(u *unit) total {
	if known, ok := s.totals[u]; ok {
		return known
	}
	s.totals[u] = total{} // ends a recursion
	sum := total{essential(u.assertions), u.skipped}
	for _, name := range u.calls {
		if helper := s.helper(u, name); helper != nil {
			const most = 1 << 20
			through := s.total(helper)
			sum.assertions, sum.skipped = min(most, sum.assertions+through.assertions), min(most, sum.skipped+through.skipped)
		}
	}
	s.totals[u] = sum
	return sum
}

// essential counts assertions. The incidental ones count only where there is no other.
func essential(assertions []assertion) int {
	return max(count(assertions, func(a assertion) bool { return !a.incidental }), min(1, len(assertions)))
}

func count[T any](items []T, counts func(T) bool) int {
	n := 0
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

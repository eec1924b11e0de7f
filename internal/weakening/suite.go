package weakening

// suite is the units of the changed files, on one side of the change.
type suite struct {
	units   []*unit
	helpers map[string]*unit
	called  map[string]bool
	totals  map[*unit]total
}

// total is what a unit asserts and skips, with the helpers that it calls.
type total struct{ assertions, skipped int }

func newSuite(units []*unit) *suite {
	s := &suite{units: units, helpers: map[string]*unit{}, called: map[string]bool{}, totals: map[*unit]total{}}
	for _, u := range units {
		for _, name := range u.calls {
			s.called[name] = true
		}
		if !u.isTest || languageOf(u.file) == cFamily {
			s.helpers[u.name], s.helpers[u.file+"\x00"+u.name] = u, u
		}
	}
	return s
}

func (s *suite) total(u *unit) total {
	if known, ok := s.totals[u]; ok {
		return known
	}
	s.totals[u] = total{} // ends a recursion
	sum := total{essential(u.assertions), u.skipped}
	for _, name := range u.calls {
		helper := s.helpers[u.file+"\x00"+name]
		if helper == nil {
			helper = s.helpers[name]
		}
		if helper != nil {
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

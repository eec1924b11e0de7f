package weakening

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// comparison judges what became of the tests.
type comparison struct {
	before, after *suite
	became        map[*unit]*unit
	// gainedClaims and gainedWords are what new and changed units have added.
	// What one test lost may be found there.
	gainedClaims map[string]int
	gainedWords  map[string]bool
}

func compareTests(before, after []*unit, renamed map[string]string, found *findings) {
	c := comparison{newSuite(before), newSuite(after), pairUp(before, after, renamed), map[string]int{}, map[string]bool{}}
	was := map[*unit]*unit{}
	for old, now := range c.became {
		was[now] = old
	}
	for _, now := range after {
		c.noteGains(was[now], now)
		if now.focused && (was[now] == nil || !was[now].focused) {
			found.add(testSkipped, now.file, "only focused tests run now", now.title())
		}
	}
	for _, old := range before {
		if now := c.became[old]; now != nil {
			c.judge(old, now, found)
		} else if old.isTest && !c.absorbed(old) {
			found.add(testDeleted, old.file, "deleted", old.title())
		}
	}
}

func (c *comparison) noteGains(old, now *unit) {
	if old == nil {
		old = &unit{}
	}
	// A test that is parked in a function which nothing runs has gone nowhere.
	if !now.isTest && now.name != topLevel && !c.after.called[now.name] {
		return
	}
	for _, a := range missing(now.assertions, old.assertions) {
		c.gainedClaims[a.claim.String()]++
	}
	had := map[string]int{}
	for _, t := range old.body {
		had[t.text]++
	}
	for _, t := range now.body {
		if had[t.text]--; had[t.text] < 0 {
			c.gainedWords[t.text] = true
		}
	}
}

// missing are those of the assertions that others lacks.
func missing(assertions, others []assertion) []assertion {
	left := map[string]int{}
	for _, a := range others {
		left[a.claim.String()]++
	}
	return slices.DeleteFunc(slices.Clone(assertions), func(a assertion) bool {
		left[a.claim.String()]--
		return left[a.claim.String()] >= 0
	})
}

// absorbed reports whether a test was merged into others, or became rows of a table.
func (c *comparison) absorbed(old *unit) bool {
	literals := old.body.literals()
	if len(old.calls)+len(old.assertions)+len(literals) == 0 && !strings.HasPrefix(old.name, "mod ") || c.after.bodies[old.body.String()] {
		return true // It tested nothing, or its twin remains.
	}
	kept := count(literals, func(text string) bool { return c.gainedWords[text] })
	if len(literals) > 0 && kept*10 >= len(literals)*8 && (len(literals) > 1 || isString(literals[0])) {
		return true
	}
	return len(old.assertions) > 0 && len(literals) == kept && !slices.ContainsFunc(old.assertions, func(a assertion) bool { return c.gainedClaims[a.claim.String()] == 0 })
}

func (c *comparison) judge(old, now *unit, found *findings) {
	had, has := c.before.total(old), c.after.total(now)
	switch lost := c.lost(old, now); {
	case now.skipped > old.skipped && has.skipped > had.skipped, has.skipped > had.skipped && !slices.Equal(old.calls, now.calls) && now.isTest && had.skipped == 0:
		found.add(testSkipped, now.file, "now skipped, or expected to fail", now.title())
	case now.isTest && returnsEarlier(old, now):
		found.add(testSkipped, now.file, "can now return before asserting", now.title())
	case lost > 0:
		found.add(testWeakened, now.file, "fewer assertions that can fail", fmt.Sprintf("%s (%d to %d)", now.title(), essential(old.assertions), essential(now.assertions)))
	case ignoresErrors(old, now):
		found.add(testWeakened, now.file, "an error is no longer checked", now.title())
	case loosened(old, now):
		found.add(testWeakened, now.file, "an assertion now takes almost any value", now.title())
	case now.cases > 0 && now.cases < old.cases && !c.keepsLiterals(old.body, now.body.vocabulary()):
		found.add(testWeakened, now.file, "fewer cases", fmt.Sprintf("%s (%d to %d)", now.title(), old.cases, now.cases))
	}
}

// lost counts the assertions that neither a new one, a helper, a table nor another test stands in for.
func (c *comparison) lost(old, now *unit) int {
	lost := min(essential(old.assertions)-essential(now.assertions), c.before.total(old).assertions-c.after.total(now).assertions)
	if lost <= 0 {
		return 0
	}
	words := now.body.vocabulary()
	tabled := len(now.assertions) > 0 && (now.cases > old.cases || loops(now) > loops(old))
	// Several assertions may have become one that compares a whole value.
	merged, unmerged := map[string]bool{}, 0
	for _, a := range missing(now.assertions, old.assertions) {
		maps.Copy(merged, a.claim.vocabulary())
	}
	for _, a := range missing(old.assertions, now.assertions) {
		literals := a.claim.literals()
		if claim := a.claim.String(); c.gainedClaims[claim] > 0 {
			c.gainedClaims[claim]--
			lost--
		} else if tabled && c.keepsLiterals(a.claim, words) {
			lost--
		} else if len(literals) == 0 || slices.ContainsFunc(literals, func(text string) bool { return !merged[text] }) {
			unmerged++
		}
	}
	return min(lost, unmerged)
}

// returnsEarlier overlooks a return that guards only assertions which are new.
func returnsEarlier(old, now *unit) bool {
	had := 0
	for _, a := range old.assertions {
		had = max(had, a.returnsBefore)
	}
	reached := count(now.assertions, func(a assertion) bool { return a.returnsBefore <= had })
	return reached < min(len(old.assertions), len(now.assertions))
}

func loops(u *unit) int {
	return count(u.body, func(t token) bool { return among(t.text, "for", "forEach") })
}

// keepsLiterals reports whether the code's values are still among the test's words, or new in another test.
func (c *comparison) keepsLiterals(code tokens, words map[string]bool) bool {
	return !slices.ContainsFunc(code.literals(), func(text string) bool { return !words[text] && !c.gainedWords[text] })
}

// ignoresErrors reports a lost "if err != nil", unless the error went with it.
func ignoresErrors(old, now *unit) bool {
	gain := func(texts ...string) int {
		return count(now.body, func(t token) bool { return among(t.text, texts...) }) - count(old.body, func(t token) bool { return among(t.text, texts...) })
	}
	incidental := func(a assertion) bool { return a.incidental }
	return len(now.assertions) < len(old.assertions) && count(now.assertions, incidental) < count(old.assertions, incidental) && (gain("_") > 0 || gain("nil") >= 0 && gain("NoError") == 0)
}

func loosened(old, now *unit) bool {
	isLoose := func(a assertion) bool { return a.loose }
	before, after := count(old.assertions, isLoose), count(now.assertions, isLoose)
	return after > before && len(now.assertions)-after < len(old.assertions)-before
}

package weakening

import (
	"path"
	"strings"
	"unicode"
)

// A test counts as renamed if it shares this much of its vocabulary with a new
// one. A like name makes up for a third.
const renamedLikeness = 0.5

// maxComparisons bounds the search for renamed tests, which is quadratic.
const maxComparisons = 500_000

// pairUp finds what became of each unit. It tries the surest signs first, and
// gives no new unit to two old ones.
func pairUp(before, after []*unit, renamed map[string]string) map[*unit]*unit {
	became, taken := map[*unit]*unit{}, map[*unit]bool{}
	fileOf := func(u *unit, old bool) string {
		if to, ok := renamed[u.file]; ok && old {
			return to
		}
		return u.file
	}
	for _, key := range []func(u *unit, old bool) string{
		func(u *unit, old bool) string { return fileOf(u, old) + "\x00" + u.title() + "\x00" + u.body.String() },
		func(u *unit, _ bool) string {
			return onlyIf(u.isTest && len(u.body) > 0, u.name+"\x00"+u.body.String())
		},
		func(u *unit, old bool) string {
			return onlyIf(u.isTest && len(u.assertions) > 0, fileOf(u, old)+"\x00"+u.body.String())
		},
		func(u *unit, old bool) string { return fileOf(u, old) + "\x00" + u.title() },
		func(u *unit, _ bool) string { return onlyIf(u.isTest && len(u.body) > 0, u.body.String()) },
		func(u *unit, _ bool) string {
			return onlyIf(u.name != topLevel && u.isTest, path.Ext(u.file)+u.title())
		},
		func(u *unit, old bool) string { return onlyIf(u.isTest, fileOf(u, old)+"\x00"+u.name) },
	} {
		waiting := map[string][]*unit{}
		for _, u := range after {
			if !taken[u] {
				k := key(u, false)
				waiting[k] = append(waiting[k], u)
			}
		}
		for _, u := range before {
			if became[u] != nil {
				continue
			}
			// A test that no runner finds any more is gone, even if its function stays.
			if k := key(u, true); k != "" && len(waiting[k]) > 0 && (waiting[k][0].isTest || !u.isTest || u.name == topLevel || languageOf(u.file) == cFamily) {
				became[u], taken[waiting[k][0]], waiting[k] = waiting[k][0], true, waiting[k][1:]
			}
		}
	}
	pairByLikeness(before, after, became, taken)
	return became
}

func onlyIf(condition bool, key string) string {
	if condition {
		return key
	}
	return ""
}

func pairByLikeness(before, after []*unit, became map[*unit]*unit, taken map[*unit]bool) {
	var fresh []*unit
	var vocabularies, names []map[string]bool
	for _, u := range after {
		if u.isTest && !taken[u] {
			fresh, vocabularies, names = append(fresh, u), append(vocabularies, u.body.vocabulary()), append(names, nameWords(u.name))
		}
	}
	budget := maxComparisons
	for _, old := range before {
		if !old.isTest || became[old] != nil {
			continue
		}
		if budget -= len(fresh); budget < 0 {
			return
		}
		words, name, best := old.body.vocabulary(), nameWords(old.name), renamedLikeness
		for i, candidate := range fresh {
			if taken[candidate] {
				continue
			}
			if score := likeness(words, vocabularies[i]) + likeness(name, names[i])/3; score > best {
				became[old], best = candidate, score
			}
		}
		taken[became[old]] = true
	}
}

// nameWords splits a name in any style, and leaves out the words that all tests have.
func nameWords(name string) map[string]bool {
	var spaced []rune
	for _, r := range name {
		if unicode.IsUpper(r) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, unicode.ToLower(r))
	}
	words := map[string]bool{}
	for _, word := range strings.FieldsFunc(string(spaced), func(r rune) bool { return r == ' ' || r == '_' }) {
		if !among(word, "test", "should") {
			words[word] = true
		}
	}
	return words
}

// likeness is the share of all their words that both have.
func likeness(a, b map[string]bool) float64 {
	shared := 0
	for word := range a {
		if b[word] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}

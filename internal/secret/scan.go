package secret

import (
	"cmp"
	"maps"
	"slices"
)

// match is a secret in a text.
type match struct {
	// trigger is where its probe fired: at start, or earlier for a secret that
	// only the text before it gives away.
	trigger, start, end int
	name                string
	known               bool
}

// probe tests one place of a text for one secret.
type probe struct {
	name  string
	known bool
	// test reads on from the cursor, and leaves it at the secret's end.
	test func(*cursor) bool
}

const (
	gramBytes = 3
	sieveBits = 16
)

// index finds all secrets in one pass. Each probe is filed under its first
// three bytes, and a sieve rules out nearly every place with one look-up.
type index struct {
	sieve  [1 << sieveBits / 8]uint8
	probes map[uint32][]probe
	// openings are the first one and two bytes of secrets, for the end of a chunk.
	openings map[string]bool
	names    map[string]bool
}

func newIndex(names map[string]string) *index {
	x := &index{probes: map[uint32][]probe{}, openings: map[string]bool{}, names: map[string]bool{}}
	for _, value := range slices.Sorted(maps.Keys(names)) {
		for _, form := range encodings(value) {
			for _, gram := range form.grams() {
				x.file(gram, probe{names[value] + form.suffix, true, form.test}, true)
			}
		}
	}
	for _, p := range patterns() {
		x.file(p.trigger[:gramBytes], probe{p.kind, false, p.test}, !p.isContext)
	}
	return x
}

func (x *index) file(gram string, p probe, opensSecret bool) {
	key := uint32(gram[0])<<16 | uint32(gram[1])<<8 | uint32(gram[2])
	slot := sieveSlot(key)
	x.sieve[slot/8] |= 1 << (slot % 8)
	x.probes[key], x.names[p.name] = append(x.probes[key], p), true
	if opensSecret {
		x.openings[gram[:1]], x.openings[gram[:2]] = true, true
	}
}

func sieveSlot(gram uint32) uint32 { return gram * 0x9E3779B1 >> (32 - sieveBits) }

// findings are the result of a scan. A stream uses one again and again, since
// its chunks may be single lines.
type findings struct {
	cursor  cursor
	matches []match
	// undecided are the places that more text could turn into a match.
	undecided []match
}

// scan probes data from an offset on. more says that the text goes on after data.
func (x *index) scan(data []byte, from int, more bool, found *findings) {
	c := &found.cursor
	found.matches, found.undecided = found.matches[:0], found.undecided[:0]
	for at := x.next(data, from); at >= 0; at = x.next(data, at+1) {
		for _, p := range x.probes[uint32(data[at])<<16|uint32(data[at+1])<<8|uint32(data[at+2])] {
			*c = cursor{data: data, at: at, start: len(data)}
			matched := p.test(c)
			if m := (match{at, c.start, c.at, p.name, p.known}); more && c.starved {
				found.undecided = append(found.undecided, m)
			} else if matched {
				found.matches = append(found.matches, m)
			}
		}
	}
	for at := max(from, len(data)-gramBytes+1); more && at < len(data); at++ {
		tail := match{trigger: at, start: len(data)}
		if x.openings[string(data[at:])] {
			tail.start = at
		}
		found.undecided = append(found.undecided, tail)
	}
}

// next returns the first place from an offset on that passes the sieve, or -1.
func (x *index) next(data []byte, from int) int {
	if from+gramBytes > len(data) {
		return -1
	}
	gram := uint32(data[from])<<8 | uint32(data[from+1])
	for i, b := range data[from+gramBytes-1:] {
		gram = (gram<<8 | uint32(b)) & 0xFFFFFF
		if slot := sieveSlot(gram); x.sieve[slot/8]&(1<<(slot%8)) != 0 {
			return from + i
		}
	}
	return -1
}

// disjoint orders matches, drops those inside another or before from, and trims
// those that overlap, so that no byte of any secret is left uncovered.
func disjoint(matches []match, from int) []match {
	// Stable, since known values are filed first and their names say more.
	slices.SortStableFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end), cmp.Compare(b.trigger, a.trigger))
	})
	kept := matches[:0]
	for _, m := range matches {
		if m.end > from {
			m.start, from = max(m.start, from), m.end
			kept = append(kept, m)
		}
	}
	return kept
}

// cursor reads a text for a probe, and notes whether the answer hung on bytes
// that have not come yet. So one probe serves whole texts and streams alike.
type cursor struct {
	data []byte
	at   int
	// start is where the secret begins, once the probe has got that far.
	start   int
	starved bool
}

// peek returns the byte that is so far ahead, or 0 past the end.
func (c *cursor) peek(ahead int) byte {
	if c.at+ahead >= len(c.data) {
		c.starved = true
		return 0
	}
	return c.data[c.at+ahead]
}

func (c *cursor) take(literal string) bool {
	for i := range len(literal) {
		if c.peek(i) != literal[i] || c.at+i >= len(c.data) {
			return false
		}
	}
	c.at += len(literal)
	return true
}

// run takes at most so many bytes of a class.
func (c *cursor) run(of class, most int) []byte {
	from := c.at
	for c.at-from < most && of.has(c.peek(0)) {
		c.at++
	}
	return c.data[from:c.at]
}

// lookBehind is how many bytes startsWord needs.
const lookBehind = 3

// startsWord also holds after an escape such as \n or %3D.
func (c *cursor) startsWord() bool {
	before := c.data[max(0, c.at-lookBehind):c.at]
	n := len(before)
	return n == 0 || !alphanumeric.has(before[n-1]) || n >= 2 && before[n-2] == '\\' || n == 3 && before[0] == '%'
}

// class is a set of bytes: all letters and digits or none, and those listed.
type class struct {
	letters bool
	others  string
}

var (
	alphanumeric = class{true, ""}
	base64URL    = class{true, "-_"}
	base64Plain  = class{true, "+/="}
)

func (c class) has(b byte) bool {
	if b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' {
		return c.letters
	}
	for i := range len(c.others) {
		if c.others[i] == b {
			return true
		}
	}
	return false
}

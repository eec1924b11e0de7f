package secret

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const placeholderStart = "[masked:"

func placeholder(name string) string { return placeholderStart + name + "]" }

// Masker replaces secrets with a placeholder that names them: known values,
// their encodings, and text that has the shape of a key. The zero value is
// ready, and it is safe for concurrent use.
type Masker struct {
	mu sync.Mutex
	// names has each known value's name. The first name counts.
	names map[string]string
	// index is built on first use, and dropped when names change.
	index *index
}

// Add makes known a value that the user treats as a secret, unless it is as
// ordinary as "true" or a port. The password of a URL is known by itself too.
func (m *Masker) Add(name, value string) { m.add(name, value, !isOrdinary(value)) }

// AddVariable is Add for a variable that counts only if its name says so.
func (m *Masker) AddVariable(name, value string) {
	m.add(name, value, senseOf(name) >= keyName && isSecretSetting(name, value))
}

// AddSetting is Add for a line of a secret file, where plain settings stand among the secrets.
func (m *Masker) AddSetting(name, value string) { m.add(name, value, isSecretSetting(name, value)) }

func (m *Masker) add(name, value string, whole bool) {
	if whole {
		m.remember(name, strings.TrimSpace(value))
	}
	for _, password := range urlPasswords(value) {
		m.remember(name+".password", password)
	}
}

func (m *Masker) remember(name, value string) {
	name = safeName(name)
	if len(value) < shortestSecret || strings.Contains(placeholder(name), value) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.names == nil {
		m.names = map[string]string{}
	}
	if m.names[value] == "" {
		m.names[value], m.index = name, nil
	}
}

// safeName keeps a name from an untrusted file from breaking out of its placeholder.
func safeName(name string) string {
	const longest = 48
	name = strings.Map(func(r rune) rune {
		if r < 0x80 && (base64URL.has(byte(r)) || r == '.') {
			return r
		}
		return '_'
	}, name)
	if name == "" {
		return "value"
	}
	return name[max(0, len(name)-longest):]
}

// Exempt forgets the known values that are part of a text which is no secret,
// such as a password that is also the name of the project's folder.
func (m *Masker) Exempt(public string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := len(m.names)
	if maps.DeleteFunc(m.names, func(value, _ string) bool { return strings.Contains(public, value) }); len(m.names) != before {
		m.index = nil
	}
}

func (m *Masker) current() *index {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.index == nil {
		m.index = newIndex(m.names)
	}
	return m.index
}

// find returns the secrets in a whole text, in order and without overlaps.
func (m *Masker) find(data []byte) []match {
	var found findings
	m.current().scan(data, 0, false, &found)
	return disjoint(found.matches, 0)
}

// Mask returns data with every secret replaced, or data itself if it holds none.
func (m *Masker) Mask(data []byte) []byte {
	return replace(data, m.find(data), func(found match) string { return placeholder(found.name) })
}

// MaskString is Mask for a string.
func (m *Masker) MaskString(s string) string { return string(m.Mask([]byte(s))) }

func replace(data []byte, matches []match, with func(match) string) []byte {
	if len(matches) == 0 {
		return data
	}
	out, copied := make([]byte, 0, len(data)), 0
	for _, found := range matches {
		out, copied = append(append(out, data[copied:found.start]...), with(found)...), found.end
	}
	return append(out, data[copied:]...)
}

// Added describes each kind of secret that a file holds more often than it did
// before. No description holds a value.
func (m *Masker) Added(before, after []byte) []string {
	after, _ = asUTF8(after)
	matches := m.find(after)
	if len(matches) == 0 {
		return nil
	}
	before, _ = asUTF8(before)
	had := map[string]int{}
	for _, found := range m.find(before) {
		had[string(before[found.start:found.end])]++
	}
	var kinds []string
	for _, found := range matches {
		value, kind := string(after[found.start:found.end]), found.name
		if found.known {
			kind = "the value of " + kind
		}
		if had[value]--; had[value] < 0 && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func numbered(name string, number int) string { return placeholder(name + "#" + strconv.Itoa(number)) }

// HasPlaceholder reports whether something was masked in a text.
func HasPlaceholder(s string) bool { return strings.Contains(s, placeholderStart) }

package secret

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Veiled is a file as a model may see it, and what is needed to take an edit back.
type Veiled struct {
	// Content has a placeholder for each secret, and no two secrets share one.
	Content []byte

	masker   *Masker
	original []byte
	values   map[string][]byte
	// places are where the placeholders stand.
	places []place
}

// Veil masks a file. Placeholders are numbered, never derived from the value, so
// they are the same in a resumed run and offer nothing to test guesses against.
func (m *Masker) Veil(content []byte) *Veiled {
	original, encode := asUTF8(content)
	v := &Veiled{Content: content, masker: m, original: original, values: map[string][]byte{}}
	byValue, counts := map[string]string{}, map[string]int{}
	masked := replace(original, m.find(original), func(found match) string {
		value := original[found.start:found.end]
		if byValue[string(value)] == "" {
			// A pattern always gets a number, so that no masked reply on record passes for it.
			mark := placeholder(found.name)
			for !found.known && !strings.Contains(mark, "#") || v.values[mark] != nil || bytes.Contains(original, []byte(mark)) {
				counts[found.name]++
				mark = numbered(found.name, counts[found.name])
			}
			byValue[string(value)], v.values[mark] = mark, value
		}
		return byValue[string(value)]
	})
	if len(v.values) > 0 {
		v.Content, v.places = encode(masked), placesIn(masked)
	}
	return v
}

// Restore puts the real values into an edit of Content. Each comes back only
// where it stood, and only as often; any other use of a placeholder is an error,
// since writing it out would break the code in silence.
func (v *Veiled) Restore(edited []byte) ([]byte, error) {
	decoded, encode := asUTF8(edited)
	places := slices.DeleteFunc(placesIn(decoded), func(p place) bool { return v.values[p.name] == nil && !v.isForeign(p.name) })
	if len(places) == 0 {
		return edited, nil
	}
	free, strays := slices.Clone(v.places), slices.Clone(places)
	// Untouched lines go first, so that an edited one cannot take their turn.
	for _, fits := range []func(place, place) bool{place.isSame, place.isEditOf} {
		strays = slices.DeleteFunc(strays, func(p place) bool {
			i := slices.IndexFunc(free, func(old place) bool { return p.name == old.name && fits(p, old) })
			if i >= 0 {
				free = slices.Delete(free, i, i+1)
			}
			return i >= 0
		})
	}
	if len(strays) > 0 {
		return nil, fmt.Errorf("%s stands for a secret, and is in a place where that secret was not", strays[0].name)
	}
	matches := make([]match, len(places))
	for i, p := range places {
		matches[i] = p.match
	}
	return encode(replace(decoded, matches, func(m match) string { return string(v.values[m.name]) })), nil
}

// isForeign tells the placeholder of a secret from elsewhere from text that only looks like one.
func (v *Veiled) isForeign(mark string) bool {
	name, _, _ := strings.Cut(mark[len(placeholderStart):len(mark)-1], "#")
	return v.masker.current().names[name] && !bytes.Contains(v.original, []byte(mark))
}

// place is a placeholder, which is its name, with the rest of its line.
type place struct {
	match
	before, after string
}

func placesIn(text []byte) (places []place) {
	const reach = 200 // a minified file is one line
	sameQuotes := func(part []byte) string { return strings.ReplaceAll(string(part), "'", `"`) }
	for c := (cursor{data: text}); ; {
		skip := bytes.Index(text[c.at:], []byte(placeholderStart))
		if skip < 0 {
			return places
		}
		start := c.at + skip
		c.at = start + len(placeholderStart)
		if c.run(class{true, "-_.#"}, reach); !c.take("]") {
			continue
		}
		before := text[max(0, start-reach):start]
		after, _, _ := bytes.Cut(text[c.at:min(len(text), c.at+reach)], []byte("\n"))
		places = append(places, place{
			match{start: start, end: c.at, name: string(text[start:c.at])},
			sameQuotes(bytes.TrimLeft(before[bytes.LastIndexByte(before, '\n')+1:], " \t")), sameQuotes(bytes.TrimRight(after, " \t\r")),
		})
	}
}

func (p place) isSame(old place) bool { return p.before == old.before && p.after == old.after }

// isEditOf holds if the secret has the same neighbours, on a line that still
// begins or ends as it did. A renamed variable passes; a call or a URL built
// around the secret does not.
func (p place) isEditOf(old place) bool {
	last := func(s string) string { return s[max(0, len(s)-1):] }
	first := func(s string) string { return s[:min(1, len(s))] }
	opening := func(s string) string {
		return s[:len(s)-len(strings.TrimLeftFunc(s, func(r rune) bool { return !strings.ContainsRune(" =:(", r) }))]
	}
	return last(p.before) == last(old.before) && first(p.after) == first(old.after) &&
		(opening(p.before) == opening(old.before) || p.after == old.after)
}

// asUTF8 decodes a file that is marked as UTF-16, and returns the way back.
func asUTF8(content []byte) (decoded []byte, encode func([]byte) []byte) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if !bytes.HasPrefix(content, []byte(mark)) {
			continue
		}
		utf16 := unicode.UTF16(order, unicode.UseBOM)
		encode = func(text []byte) []byte {
			encoded, _ := utf16.NewEncoder().Bytes(text) // It replaces what it cannot encode.
			return encoded
		}
		if decoded, err := utf16.NewDecoder().Bytes(content); err == nil && bytes.Equal(encode(decoded), content) {
			return decoded, encode
		}
	}
	return content, func(text []byte) []byte { return text }
}

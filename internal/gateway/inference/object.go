package inference

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// value is valid JSON without white space around it. nil stands for a missing one.
type value []byte

func (v value) is(opening byte) bool { return len(v) > 0 && v[0] == opening }

// isSet is false of what servers take as not given.
func (v value) isSet() bool {
	return !slices.Contains([]string{"", "null", "false", `""`, "[]"}, string(v[:min(len(v), 6)]))
}

// text is empty for anything but a string.
func (v value) text() (text string) {
	if v.is('"') && bytes.IndexByte(v, '\\') < 0 {
		return string(v[1 : len(v)-1])
	}
	_ = json.Unmarshal(v, &text)
	return text
}

// parts returns an array's elements, or an object's names and values in turn.
func (v value) parts() (parts []value) {
	for rest := v[1 : len(v)-1]; ; {
		if rest = bytes.TrimLeft(rest, " \t\r\n,:"); len(rest) == 0 {
			return parts
		}
		end := valueLength(rest)
		parts, rest = append(parts, rest[:end]), rest[end:]
	}
}

func valueLength(rest []byte) (end int) {
	if isLetter(rune(rest[0])) {
		return len(rest) - len(bytes.TrimLeftFunc(rest, isLetter))
	}
	for depth := 0; end == 0 || depth > 0; end += tokenLength(rest[end:]) {
		switch rest[end] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
	}
	return end
}

// object is a JSON object that keeps its order and the bytes of its values, since caches go by prefix.
type object []field

type field struct {
	// folded is the same for all names that some server takes for one.
	name, folded string
	value        value
}

// fold follows Go's servers, which ignore case, and Google's, which take top_p for topP.
func fold(name string) string {
	return strings.ToLower(strings.ToUpper(strings.ReplaceAll(name, "_", "")))
}

// fields refuses a name that comes twice: the provider might read the one that was not checked.
// Anything but an object has no fields.
func (v value) fields() (object, *Refusal) {
	if !v.is('{') {
		return nil, nil
	}
	var o object
	seen := map[string]bool{}
	for pair := range slices.Chunk(v.parts(), 2) {
		name := pair[0].text()
		f := field{name, fold(name), pair[1]}
		if seen[f.folded] {
			return nil, refuse("it has the field %s twice", quote(name))
		}
		seen[f.folded], o = true, append(o, f)
	}
	return o, nil
}

func (o object) index(name string) int {
	folded := fold(name)
	return slices.IndexFunc(o, func(f field) bool { return f.folded == folded })
}

func (o object) get(name string) value {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

// set also corrects the name's spelling, so that every server reads the field.
func (o *object) set(name string, v value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].name, (*o)[i].value = name, v
		return
	}
	*o = append(*o, field{name, fold(name), v})
}

func (o *object) remove(name string) {
	if i := o.index(name); i >= 0 {
		*o = slices.Delete(*o, i, i+1)
	}
}

func (o object) encode() value {
	encoded := value{'{'}
	for i, f := range o {
		if i > 0 {
			encoded = append(encoded, ',')
		}
		name, _ := json.Marshal(f.name) // A string always encodes.
		encoded = append(append(append(encoded, name...), ':'), f.value...)
	}
	return append(encoded, '}')
}

package registry

import (
	"encoding/json"
	"io"
)

// jsonObject matches keys exactly. Decoding into a struct would take an author's
// "Dist" for the registry's "dist".
type jsonObject map[string]any

func (o jsonObject) text(key string) string {
	text, _ := o[key].(string)
	return text
}

// jsonMember is a value, and the key that "*" stood for on the way to it.
type jsonMember struct {
	key   string
	value any
}

func (m jsonMember) object() jsonObject {
	object, _ := m.value.(map[string]any)
	return object
}

func (m jsonMember) text() string {
	text, _ := m.value.(string)
	return text
}

// jsonMembers returns the values at a path, where "*" is any member, as far as the
// document can be read. It builds nothing of the rest, which may be huge.
func jsonMembers(body io.Reader, path ...string) []jsonMember {
	var found []jsonMember
	decoder := json.NewDecoder(body)
	var descend func(starred string, path []string) bool
	descend = func(starred string, path []string) bool {
		if len(path) == 0 {
			found = append(found, jsonMember{key: starred})
			return decoder.Decode(&found[len(found)-1].value) == nil
		}
		opening, err := decoder.Token()
		if opening != json.Delim('{') && opening != json.Delim('[') {
			return err == nil
		}
		for decoder.More() {
			var key string
			if opening == json.Delim('{') {
				token, _ := decoder.Token()
				key, _ = token.(string)
			}
			var ok bool
			switch path[0] {
			case "*":
				ok = descend(key, path[1:])
			case key:
				ok = descend(starred, path[1:])
			default:
				ok = decoder.Decode(new(json.RawMessage)) == nil
			}
			if !ok {
				return false
			}
		}
		_, err = decoder.Token()
		return err == nil
	}
	descend("", path)
	return found
}

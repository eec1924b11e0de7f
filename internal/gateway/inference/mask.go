package inference

import (
	"bytes"
	"encoding/json"
)

// maskBody masks each string of a JSON body as the model will read it. Masking
// the encoded bytes would miss a secret that has an escape in it or before it,
// and could break the JSON. All other bytes stay, since caches go by prefix.
func maskBody(body []byte, mask func([]byte) []byte) []byte {
	if mask == nil {
		return body
	}
	if !json.Valid(body) {
		return mask(body)
	}
	return maskJSON(body, place{}, mask)
}

// maskJSON takes valid JSON that stands at root.
func maskJSON(body []byte, root place, mask func([]byte) []byte) []byte {
	masked := make([]byte, 0, len(body))
	here := root
	var enclosing []place
	for len(body) > 0 {
		token := body[:tokenLength(body)]
		body = body[len(token):]
		switch c := token[0]; {
		case c == '{':
			enclosing = append(enclosing, here)
		case c == '}':
			here, enclosing = enclosing[len(enclosing)-1], enclosing[:len(enclosing)-1]
		case c == '"' && bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte(":")):
			object, name := enclosing[len(enclosing)-1], token[1:len(token)-1]
			if here = object.field(string(name)); object.inArguments || !isWord(name) {
				token = maskString(token, mask)
			}
		case c == '"' && here.holdsEncodedArguments():
			token = maskString(token, func(text []byte) []byte { return maskArguments(text, mask) })
		case c == '"':
			if !here.needsExactly(token[1:len(token)-1], bytes.HasSuffix(bytes.TrimRight(masked, " \t\r\n"), []byte(":"))) {
				token = maskString(token, mask)
			}
		case here.inArguments && beginsNumber(c):
			if text := mask(token); !bytes.Equal(text, token) {
				token, _ = json.Marshal(string(text))
			}
		}
		masked = append(masked, token...)
	}
	return masked
}

// maskArguments masks JSON that came inside a string, where a secret is escaped
// twice. It stays valid, since servers parse it.
func maskArguments(text []byte, mask func([]byte) []byte) []byte {
	if !json.Valid(text) {
		return mask(text)
	}
	return maskJSON(text, place{inArguments: true}, mask)
}

// tokenLength measures the string or number that valid JSON goes on with. Anything else is one byte.
func tokenLength(body []byte) int {
	end := 1
	switch c := body[0]; {
	case c == '"':
		for ; body[end] != '"'; end++ {
			if body[end] == '\\' {
				end++
			}
		}
		end++
	case beginsNumber(c):
		end = len(body) - len(bytes.TrimLeft(body, "0123456789+-.eE"))
	}
	return end
}

func beginsNumber(c byte) bool { return c == '-' || '0' <= c && c <= '9' }

// maskString takes a valid JSON string, so neither conversion can fail.
func maskString(literal []byte, mask func([]byte) []byte) []byte {
	var text string
	_ = json.Unmarshal(literal, &text)
	if masked := string(mask([]byte(text))); masked != text {
		literal, _ = json.Marshal(masked)
	}
	return literal
}

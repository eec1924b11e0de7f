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
	masked := make([]byte, 0, len(body))
	var field string // the latest field's name
	depth := 0
	for {
		start := bytes.IndexByte(body, '"')
		if start < 0 {
			return append(masked, body...)
		}
		end := start + 1
		for ; body[end] != '"'; end++ {
			if body[end] == '\\' {
				end++
			}
		}
		between, literal, text := body[:start], body[start:end+1], body[start+1:end]
		body = body[end+1:]
		depth += bytes.Count(between, []byte("{")) - bytes.Count(between, []byte("}"))

		// A masked variable may hold "system" or the model's name, and the protocol needs those.
		var structural bool
		if bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte(":")) {
			field, structural = string(text), isWord(text)
		} else if string(bytes.TrimSpace(between)) == ":" {
			structural = field == "model" && depth == 1 || (field == "role" || field == "type") && isWord(text)
		}
		if !structural {
			literal = maskString(literal, mask)
		}
		masked = append(append(masked, between...), literal...)
	}
}

// isWord reports whether text looks like a name that a protocol defines.
func isWord(text []byte) bool {
	const longest = 24
	return len(text) <= longest && !bytes.ContainsFunc(text, func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}

// maskString takes a valid JSON string, so neither conversion can fail.
func maskString(literal []byte, mask func([]byte) []byte) []byte {
	var text string
	_ = json.Unmarshal(literal, &text)
	if masked := string(mask([]byte(text))); masked != text {
		literal, _ = json.Marshal(masked)
	}
	return literal
}

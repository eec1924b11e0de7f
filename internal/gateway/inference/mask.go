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
		masked = append(masked, body[:start]...)
		masked = append(masked, maskString(body[start:end+1], mask)...)
		body = body[end+1:]
	}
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

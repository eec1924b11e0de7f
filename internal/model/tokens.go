package model

import "unicode/utf8"

// What a message costs beyond its text, in tokens. Vendors scale images down,
// which bounds theirs.
const (
	messageTokens = 8
	imageTokens   = 2000
)

// EstimateTokens guesses how many tokens text takes, erring a little on the high side.
func EstimateTokens(text string) int {
	const whole = 20 // weights are in twentieths of a token
	weight := 0
	for _, r := range text {
		switch {
		case r == ' ':
			weight += 3
		case 'a' <= r && r <= 'z':
			weight += 5
		case 'A' <= r && r <= 'Z':
			weight += 12
		case '0' <= r && r <= '9':
			weight += whole // Many tokenizers take digits one by one.
		case r < utf8.RuneSelf:
			weight += 15
		default: // 1 for Cyrillic, 2 for CJK, 3 for emoji
			weight += whole * (utf8.RuneLen(r) - 1)
		}
	}
	return (weight + whole - 1) / whole
}

// EstimateTokens guesses the size of the prompt, tools and all. It leaves out
// Opaque, whose length says little of what is charged for it.
func (r Request) EstimateTokens() int {
	tokens := messageTokens + EstimateTokens(r.System)
	for _, t := range r.Tools {
		tokens += messageTokens + EstimateTokens(t.Name+t.Description+string(t.Parameters))
	}
	for _, m := range r.Messages {
		tokens += messageTokens + EstimateTokens(m.Text) + imageTokens*len(m.Images)
		for _, call := range m.Calls {
			tokens += messageTokens + EstimateTokens(call.Name) + EstimateTokens(call.Arguments)
		}
		for _, result := range m.Results {
			tokens += messageTokens + EstimateTokens(result.Text)
		}
	}
	return tokens
}

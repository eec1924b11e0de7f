package scripted

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"drydock/internal/model"
)

// pairCalls holds a conversation to the strictest vendor's rules: each call is
// answered once, in the very next turn. It gives each result its call's name.
func pairCalls(messages []SeenMessage) error {
	var open []model.ToolCall
	used := map[string]bool{}
	for _, m := range append(slices.Clone(messages), SeenMessage{}) {
		for i, result := range m.Results {
			at := slices.IndexFunc(open, func(c model.ToolCall) bool { return c.ID == result.ID && (result.Name == "" || result.Name == c.Name) })
			if at < 0 {
				return fmt.Errorf("the result %q answers no call in the turn before it", result.ID)
			}
			m.Results[i].Name = open[at].Name
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			return fmt.Errorf("the call %q has no result in the turn after it", open[0].ID)
		}
		for _, call := range m.Calls {
			var arguments object
			switch {
			case call.ID == "" || used[call.ID]:
				return fmt.Errorf("the id %q of a call is not unique", call.ID)
			case !isPlainName(call.Name):
				return fmt.Errorf("the name %q does not match '^[a-zA-Z0-9_-]+$'", call.Name)
			case json.Unmarshal([]byte(call.Arguments), &arguments) != nil || arguments == nil:
				return fmt.Errorf("the arguments of the call %q are not an object", call.ID)
			}
			used[call.ID] = true
		}
		open = slices.Clone(m.Calls)
	}
	return nil
}

// numberCalls pairs calls and results that have no ID by their order, as Gemini does.
func numberCalls(messages []SeenMessage) {
	calls, results := 0, 0
	number := func(id *string, count *int) {
		if *id == "" {
			*count++
			*id = fmt.Sprintf("unnamed_%d", *count)
		}
	}
	for _, m := range messages {
		for i := range m.Calls {
			number(&m.Calls[i].ID, &calls)
		}
		for i := range m.Results {
			number(&m.Results[i].ID, &results)
		}
	}
}

func isPlainName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// Signature returns what the server signs a step's Reasoning with, and sends as
// its encrypted form. It holds the reasoning and a hash of it, so any change shows.
func Signature(reasoning string) string {
	sum := sha256.Sum256([]byte(reasoning))
	return base64.StdEncoding.EncodeToString(append(sum[:], reasoning...))
}

func isSignature(signature string) bool {
	decoded, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && len(decoded) >= sha256.Size && signature == Signature(string(decoded[sha256.Size:]))
}

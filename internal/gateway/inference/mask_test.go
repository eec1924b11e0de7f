package inference

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func masking(secret string) func([]byte) []byte {
	return func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(secret), []byte("[masked]")) }
}

func TestMaskBody(t *testing.T) {
	for _, c := range []struct{ secret, body, want string }{
		{"hunter2", `{ "a" : ["\u0068unter2", "\u00e9\\"], "n": 1.50 }`, `{ "a" : ["[masked]", "\u00e9\\"], "n": 1.50 }`},
		{"a\"b\nc", `{"text":"a\"b\nc"}`, `{"text":"[masked]"}`},
		{"nsecret", `{"text":"\nsecret"}`, `{"text":"\nsecret"}`},
		{"123456", `{"max":123456,"text":"123456"}`, `{"max":123456,"text":"[masked]"}`},
		{"hunter2", `not JSON: "hunter2`, `not JSON: "[masked]`},

		// The protocol's own words stay, and only they.
		{"system", `{"system":"system","role":"system"}`, `{"system":"[masked]","role":"system"}`},
		{"ephemeral", `{"type": "ephemeral","role":["ephemeral"]}`, `{"type": "ephemeral","role":["[masked]"]}`},
		{"gpt-4o", `{"a":{"model":"gpt-4o"},"model":"gpt-4o"}`, `{"a":{"model":"[masked]"},"model":"gpt-4o"}`},
		{"hunter2", `{"hunter2":1,"type":"hunter2"}`, `{"[masked]":1,"type":"[masked]"}`},
		{"path", `{"tools":[{"name":"path","description":"path","required":["path"]}],"input":[{"name":"path","output":"path"}]}`,
			`{"tools":[{"name":"path","description":"[masked]","required":["path"]}],"input":[{"name":"path","output":"[masked]"}]}`},

		// What the endpoint issued stays, in its own place and form only.
		{"abc", `{"messages":[{"content":[{"thinking":"abc","signature":"Eabc+/="},{"data":"abc"},{"signature":"is abc"}]}],"signature":"abc"}`,
			`{"messages":[{"content":[{"thinking":"[masked]","signature":"Eabc+/="},{"data":"abc"},{"signature":"is [masked]"}]}],"signature":"[masked]"}`},
		{"abc", `{"messages":[{"reasoning_details":[{"data":"abc"}],"tool_calls":[{"id":"abc","extra_content":{"google":{"thought_signature":"abc"}}}]}]}`,
			`{"messages":[{"reasoning_details":[{"data":"abc"}],"tool_calls":[{"id":"abc","extra_content":{"google":{"thought_signature":"abc"}}}]}]}`},

		// Nothing in arguments is the protocol's, and they stay JSON.
		{"abc", `{"messages":[{"content":[{"input":{"signature":"abc","type":"abc","abc":[{"role":"abc"}]},"type":"abc"}]}]}`,
			`{"messages":[{"content":[{"input":{"signature":"[masked]","type":"[masked]","[masked]":[{"role":"[masked]"}]},"type":"abc"}]}]}`},
		{"a\"b", `{"input":[{"arguments":"{\"text\": \"a\\\"b\"}"}]}`, `{"input":[{"arguments":"{\"text\": \"[masked]\"}"}]}`},
		{"123456", `{"input":[{"arguments":"{\"pin\":123456,\"n\":-1.5e3}"}]}`, `{"input":[{"arguments":"{\"pin\":\"[masked]\",\"n\":-1.5e3}"}]}`},
		{"abc", `{"input":[{"arguments":"{\"half\":\"abc"}]}`, `{"input":[{"arguments":"{\"half\":\"[masked]"}]}`},
	} {
		if got := maskBody([]byte(c.body), masking(c.secret)); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.body, got, c.want)
		}
	}
}

func TestTheModelReadsTheMaskedText(t *testing.T) {
	piece := rapid.StringOf(rapid.RuneFrom([]rune("ab\"\\\n<:{}é\u2028")))
	for seed := range 500 {
		secret := "s" + piece.Example(3*seed)
		text := piece.Example(3*seed+1) + secret + piece.Example(3*seed+2)
		body, _ := json.Marshal(map[string]string{"content": text})
		var got struct{ Content string }
		if err := json.Unmarshal(maskBody(body, masking(secret)), &got); err != nil || got.Content != strings.ReplaceAll(text, secret, "[masked]") {
			t.Fatalf("%q in %q: got %q and %v", secret, text, got.Content, err)
		}
	}
}

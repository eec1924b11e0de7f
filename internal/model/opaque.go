package model

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"sync"
)

// EncodeOpaque returns an adapter's state as text for Reply.Opaque.
func EncodeOpaque(state any) string {
	encoded, _ := json.Marshal(state) // Adapters keep only what they read from JSON.
	return string(encoded)
}

// DecodeOpaque returns the state in a turn's Opaque, or none if that is damaged.
func DecodeOpaque[State any](m Message) State {
	var state, none State
	if json.Unmarshal([]byte(m.Opaque), &state) != nil {
		return none
	}
	return state
}

// opaques sees to it that an adapter gets back only the state that its endpoint will take.
type opaques struct {
	label   string   // names the model and protocol, since no other can read the state
	refused sync.Map // by hash
}

func (o *opaques) labelled(state string) string {
	if state == "" {
		return ""
	}
	return o.label + state
}

// usable returns the messages with labels taken off, and any other state left out.
func (o *opaques) usable(messages []Message) (_ []Message, hasState bool) {
	messages = slices.Clone(messages)
	for i, m := range messages {
		state, ours := strings.CutPrefix(m.Opaque, o.label)
		if _, refused := o.refused.Load(sha256.Sum256([]byte(state))); refused || !ours {
			state = ""
		}
		messages[i].Opaque, hasState = state, hasState || state != ""
	}
	return messages, hasState
}

// refuse keeps the state in usable messages out of later requests too.
func (o *opaques) refuse(messages []Message) {
	for _, m := range messages {
		o.refused.Store(sha256.Sum256([]byte(m.Opaque)), true)
	}
}

package weakening

import (
	"fmt"
	"slices"

	"drydock/internal/event"
	"drydock/internal/text"
)

const (
	testDeleted  = "test_deleted"
	testSkipped  = "test_skipped"
	testWeakened = "test_weakened"
	checkChanged = "check_changed"

	// A verdict is read at a glance, so the rest is only counted.
	mostReasonsPerCode = 3
	mostNames          = 3
	longestName        = 100
)

// finding is one thing that happened in one file, to the named tests or settings.
type finding struct{ code, file, what string }

type findings struct {
	order []finding
	names map[finding][]string
}

func (f *findings) add(code, file, what, name string) {
	if f.names == nil {
		f.names = map[finding][]string{}
	}
	key := finding{code, file, what}
	if f.names[key] == nil {
		f.order = append(f.order, key)
	}
	f.names[key] = append(f.names[key], text.Line(text.Headline(name, longestName)))
}

func (f *findings) reasons() []event.Reason {
	var reasons []event.Reason
	for _, code := range []string{testDeleted, testSkipped, testWeakened, checkChanged} {
		var messages, more []string
		for _, key := range f.order {
			switch {
			case key.code != code:
			case len(messages) < mostReasonsPerCode:
				messages = append(messages, fmt.Sprintf("%s: %s: %s", text.Line(key.file), key.what, text.List(slices.Compact(f.names[key]), mostNames)))
			default:
				more = append(more, text.Line(key.file))
			}
		}
		if len(more) > 0 {
			messages[len(messages)-1] += "; more of this kind in " + text.List(slices.Compact(more), mostNames)
		}
		for _, message := range messages {
			reasons = append(reasons, event.Reason{Code: code, Message: message})
		}
	}
	return reasons
}

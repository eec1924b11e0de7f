package cli

import (
	"encoding/json"
	"io"

	"drydock/internal/text"
)

func (a *app) printJSON(value any) error {
	encoder := a.jsonEncoder()
	if a.console.Out.IsTerminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

func (a *app) jsonEncoder() *json.Encoder {
	encoder := json.NewEncoder(visibleJSON{a.console.Out})
	encoder.SetEscapeHTML(false)
	return encoder
}

// visibleJSON escapes what JSON allows raw but a terminal would obey.
type visibleJSON struct{ out io.Writer }

func (v visibleJSON) Write(value []byte) (int, error) {
	_, err := io.WriteString(v.out, text.VisibleJSON(string(value)))
	return len(value), err
}

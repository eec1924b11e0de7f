package inference

import (
	"bytes"
	"strings"
)

const (
	keyPlaceholder   = "[the key]"
	tokenPlaceholder = "[the token]"
	// A shorter key is a local server's dummy, such as "none", and an everyday word in replies.
	shortestKey = 8
)

// mask hides the user's secrets, the key and the token.
func (r *Relay) mask(text []byte) []byte {
	if r.options.Mask != nil {
		text = r.options.Mask(text)
	}
	return r.withoutKey(r.withoutToken(text))
}

// withoutToken matters since workers pass the token to their commands, whose output goes to the model.
func (r *Relay) withoutToken(text []byte) []byte {
	return replace(text, []byte(r.Token), tokenPlaceholder)
}

func (r *Relay) withoutKey(text []byte) []byte {
	filter := keyFilter{forms: r.keyForms()}
	return filter.next(text, true)
}

// keyForms are the key as it is, and as JSON encoders escape the characters of base64.
func (r *Relay) keyForms() [][]byte {
	key := r.options.Endpoint.Key
	if len(key) < shortestKey {
		return nil
	}
	forms := [][]byte{[]byte(key)}
	for _, escape := range [][2]string{{"/", `\/`}, {"=", `\u003d`}, {"+", `\u002B`}} {
		if strings.Contains(key, escape[0]) {
			forms = append(forms, []byte(strings.ReplaceAll(key, escape[0], escape[1])))
		}
	}
	return forms
}

// keyFilter takes the key out of a stream. It holds back only an end that could
// begin the key, which the end of an event never does.
type keyFilter struct {
	forms [][]byte
	held  []byte
}

func (f *keyFilter) next(piece []byte, last bool) []byte {
	if len(f.held) > 0 {
		piece = append(f.held, piece...)
	}
	for _, form := range f.forms {
		piece = replace(piece, form, keyPlaceholder)
	}
	safe := len(piece)
	for _, form := range f.forms {
		for at := max(0, len(piece)-len(form)+1); at < safe && !last; at++ {
			if bytes.HasPrefix(form, piece[at:]) {
				safe = at
			}
		}
	}
	f.held = bytes.Clone(piece[safe:])
	return piece[:safe]
}

// replace copies nothing in the usual case.
func replace(text, secret []byte, placeholder string) []byte {
	if !bytes.Contains(text, secret) {
		return text
	}
	return bytes.ReplaceAll(text, secret, []byte(placeholder))
}

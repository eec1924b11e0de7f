package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"sync"
)

// Shorter values, such as "true" or a port, are everywhere in ordinary text.
const minMaskedBytes = 6

// Masker replaces known secret values with a placeholder that names them. The
// zero value is ready, and it is safe for concurrent use.
type Masker struct {
	mu    sync.RWMutex
	known []known // longest first, so that a value wins over one inside it
}

type known struct{ value, placeholder []byte }

// Add makes a value known, also as it would stand inside a JSON string. The
// password of a URL is made known by itself too.
func (m *Masker) Add(name, value string) {
	if u, err := url.Parse(value); err == nil && u.User != nil {
		password, _ := u.User.Password()
		m.Add(name+".password", password)
	}
	if len(value) < minMaskedBytes {
		return
	}
	quoted, _ := json.Marshal(value)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, form := range slices.Compact([]string{value, string(quoted[1 : len(quoted)-1])}) {
		m.known = append(m.known, known{[]byte(form), []byte("[masked:" + name + "]")})
	}
	slices.SortStableFunc(m.known, func(a, b known) int { return cmp.Compare(len(b.value), len(a.value)) })
}

// Mask returns data with every known value replaced.
func (m *Masker) Mask(data []byte) []byte {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, k := range m.known {
		if bytes.Contains(data, k.value) {
			data = bytes.ReplaceAll(data, k.value, k.placeholder)
		}
	}
	return data
}

// MaskString is Mask for a string.
func (m *Masker) MaskString(s string) string { return string(m.Mask([]byte(s))) }

// Restore puts values back into an edit of a file that a model saw masked.
// Only values that the original held come back, so none can move to another file.
func (m *Masker) Restore(edited, original []byte) []byte {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, k := range m.known {
		if bytes.Contains(original, k.value) {
			edited = bytes.ReplaceAll(edited, k.placeholder, k.value)
		}
	}
	return edited
}

// safeEnd is how much of data can be masked now: no value that starts before
// that point ends after it, or could once more data arrives.
func (m *Masker) safeEnd(data []byte) int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	end := len(data)
	for moved := true; moved; {
		moved = false
		for _, k := range m.known {
			for start := max(0, end-len(k.value)+1); start < end; start++ {
				if bytes.HasPrefix(k.value, data[start:min(len(data), start+len(k.value))]) {
					end, moved = start, true
				}
			}
		}
	}
	return end
}

// Writer masks a stream, also where a value is split between writes. Close
// passes on what it still holds.
func (m *Masker) Writer(out io.Writer) io.WriteCloser { return &maskWriter{masker: m, out: out} }

type maskWriter struct {
	masker *Masker
	out    io.Writer
	held   []byte
}

func (w *maskWriter) Write(p []byte) (int, error) {
	data := append(w.held, p...)
	end := w.masker.safeEnd(data)
	w.held = slices.Clone(data[end:])
	_, err := w.out.Write(w.masker.Mask(data[:end]))
	return len(p), err
}

func (w *maskWriter) Close() error {
	_, err := w.out.Write(w.masker.Mask(w.held))
	w.held = nil
	return err
}

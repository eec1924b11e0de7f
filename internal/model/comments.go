package model

// commentFilter takes the comments out of a stream of events. Proxies send them
// to keep a connection alive, and Gemini's SDK takes one for a broken stream.
type commentFilter struct{ inComment, inLine, inEvent bool }

// drop filters the next piece of the stream in place. The blank line that ends
// an event of nothing but comments goes too.
func (f *commentFilter) drop(p []byte) []byte {
	kept := p[:0]
	for _, c := range p {
		switch {
		case f.inComment || !f.inLine && c == ':':
			f.inComment = c != '\n'
			continue
		case c != '\r' && c != '\n':
			f.inLine, f.inEvent = true, true
		case !f.inEvent:
			continue
		case c == '\n':
			f.inLine, f.inEvent = false, f.inLine
		}
		kept = append(kept, c)
	}
	return kept
}

package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	chunkRunes = 16
	// maxChunks keeps a very long reply from becoming mostly framing.
	maxChunks     = 4096
	bytesPerToken = 4

	keepAliveInterval = 5 * time.Millisecond
)

// protocol is one vendor's wire format.
type protocol interface {
	name() string
	key(r *http.Request) string
	// check rejects what the real service would.
	check(r *http.Request, wire wireRequest) error
	errorBody(status int, message string) object

	begin(s *stream, r reply)
	text(s *stream, r reply, delta string)
	fail(s *stream, message string)
	end(s *stream, r reply)
}

// reply is a step as it is played to one request.
type reply struct {
	Step
	request request
	usage   Usage
}

// stopReason picks among a protocol's three words for how a reply ended.
func (r reply) stopReason(done, truncated, refused string) string {
	switch {
	case r.Refused:
		return refused
	case r.Truncated:
		return truncated
	}
	return done
}

// withUsage adds the counts to an event, unless the step leaves them out.
func (r reply) withUsage(event object, key string, usage object) object {
	if !r.NoUsage {
		event[key] = usage
	}
	return event
}

func play(p protocol, step Step, req request, s *stream) {
	r := reply{step, req, Usage{Input: int64(len(req.Body)/bytesPerToken + 1), Output: int64(len(step.Text)/bytesPerToken + 1)}}
	if step.Usage != nil {
		r.usage = *step.Usage
	}
	text := []rune(step.Text)
	if step.Break || step.EndEarly || step.Stall || step.StreamError {
		text = text[:len(text)/2]
	}
	s.w.Header().Set("Content-Type", "text/event-stream")
	p.begin(s, r)
	for chunk := range slices.Chunk(text, max(chunkRunes, len(text)/maxChunks)) {
		select {
		case <-time.After(step.ChunkDelay):
			s.keepAlive(step)
			p.text(s, r, string(chunk))
		case <-s.done:
			return
		}
	}
	switch {
	case step.Break:
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	case step.EndEarly:
	case step.Stall:
		s.stall(step)
	case step.StreamError:
		p.fail(s, cmp.Or(step.ErrorMessage, "the server had an error"))
	default:
		p.end(s, r)
	}
}

// stream writes server-sent events.
type stream struct {
	w    http.ResponseWriter
	done <-chan struct{}
	sent int
}

func (s *stream) keepAlive(step Step) {
	if step.KeepAlive {
		s.write(": still here\r\n\r\n")
	}
}

// stall returns when the client has left.
func (s *stream) stall(step Step) {
	for {
		select {
		case <-time.After(keepAliveInterval):
			s.keepAlive(step)
		case <-s.done:
			return
		}
	}
}

// event sends data under the name that is also its type.
func (s *stream) event(name string, data object) {
	data["type"] = name
	fmt.Fprintf(s.w, "event: %s\n", name)
	s.data(data, "\n\n")
}

func (s *stream) data(data object, ending string) {
	encoded, _ := json.Marshal(data) // Maps of strings and numbers always encode.
	s.write("data: " + string(encoded) + ending)
}

func (s *stream) write(text string) {
	s.sent++
	fmt.Fprint(s.w, text)
	_ = http.NewResponseController(s.w).Flush()
}

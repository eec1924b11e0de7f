package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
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
	// endText comes before the first call, and call sends the one at index i.
	endText(s *stream, r reply)
	call(s *stream, r reply, i int)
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

// breaksOff reports whether the stream ends without its last event.
func (step Step) breaksOff() bool {
	return step.Break || step.EndEarly || step.Stall || step.StreamError
}

// cuts reports whether the call at index i is left unfinished.
func (r reply) cuts(i int) bool { return i == len(r.Calls)-1 && (r.Truncated || r.breaksOff()) }

// arguments returns as much of a call's arguments as is sent.
func (r reply) arguments(i int) []rune {
	arguments := []rune(r.Calls[i].Arguments)
	if r.cuts(i) {
		return arguments[:len(arguments)/2]
	}
	return arguments
}

// doneOr picks the word for a reply that ends well: some protocols have another after calls.
func (r reply) doneOr(done, called string) string {
	if len(r.Calls) > 0 {
		return called
	}
	return done
}

func chunks(text []rune) iter.Seq[[]rune] {
	return slices.Chunk(text, max(chunkRunes, len(text)/maxChunks))
}

// withUsage adds the counts to an event, unless the step leaves them out.
func (r reply) withUsage(event object, key string, usage object) object {
	if !r.NoUsage {
		event[key] = usage
	}
	return event
}

func play(p protocol, step Step, req request, s *stream) {
	size := len(step.Text)
	for _, call := range step.Calls {
		size += len(call.Name) + len(call.Arguments)
	}
	r := reply{step, req, Usage{Input: int64(len(req.Body)/bytesPerToken + 1), Output: int64(size/bytesPerToken + 1)}}
	if step.Usage != nil {
		r.usage = *step.Usage
	}
	text := []rune(step.Text)
	if step.breaksOff() && len(step.Calls) == 0 {
		text = text[:len(text)/2]
	}
	s.w.Header().Set("Content-Type", "text/event-stream")
	p.begin(s, r)
	for chunk := range chunks(text) {
		select {
		case <-time.After(step.ChunkDelay):
			s.keepAlive(step)
			p.text(s, r, string(chunk))
		case <-s.done:
			return
		}
	}
	if !step.breaksOff() || len(step.Calls) > 0 {
		p.endText(s, r)
	}
	for i := range step.Calls {
		p.call(s, r, i)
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

// Package scripted is a model server on loopback that answers from a script, in
// the real protocols. The demo and the tests run the real clients against it.
package scripted

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"drydock/internal/model"
)

// Model is the name that the server lists. It answers to any.
const Model = "scripted"

// Step is the answer to one request.
type Step struct {
	// When keeps the step for a request whose body contains this text, as it is
	// or as JSON writes it. A request takes the first step that is left and fits.
	When string

	Text string
	// Calls follow the text. Empty IDs are made up. If the step is Truncated, the
	// last call is cut in half.
	Calls []model.ToolCall
	// Reasoning is streamed before the text, in the protocol's place for thoughts.
	// It comes signed, and must come back unchanged if it comes back.
	Reasoning string
	// Truncated ends the reply as if at the output limit, and Refused as a safety stop does.
	Truncated, Refused bool

	// Status answers with an HTTP error in the protocol's shape.
	Status       int
	ErrorMessage string
	RetryAfter   string

	// The next four end the stream after half of the text or, if there are calls, of the last one.
	Break       bool // by dropping the connection
	EndEarly    bool // cleanly, but without the last event
	Stall       bool // by sending no more
	StreamError bool // with an error event that holds ErrorMessage

	// Usage is derived from the sizes of request and reply when it is nil.
	Usage *Usage
	// NoUsage leaves the counts out, as some compatible servers do.
	NoUsage    bool
	ChunkDelay time.Duration
	// KeepAlive sends comments between the events, and throughout a stall.
	KeepAlive bool
}

// Usage is the token counts to report. Input excludes the cached ones.
type Usage struct{ Input, Output, CacheRead, CacheWrite int64 }

func (u Usage) prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Server serves steps in order, but for those that wait for their When, whatever the protocol of each request.
type Server struct {
	http *http.Server
	url  string

	mu     sync.Mutex
	steps  []Step
	seen   []Seen
	key    string
	window int
	calls  int // how many IDs were made up
}

// Start serves the steps on a free loopback port. Past the last one, requests
// get an error that is not worth retrying.
func Start(steps ...Step) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the scripted model: %w", err)
	}
	s := &Server{url: "http://" + listener.Addr().String(), steps: slices.Clone(steps)}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", s.listModels)
	for route, p := range map[string]protocol{
		"/v1/chat/completions":                         chat{},
		"/v1/responses":                                responses{},
		"/v1/messages":                                 anthropic{},
		"/v1beta/models/{model}":                       gemini{},
		"/openai/v1/chat/completions":                  chat{},
		"/openai/v1/responses":                         responses{},
		"/openai/deployments/{model}/chat/completions": chat{},
	} {
		mux.HandleFunc("POST "+route, func(w http.ResponseWriter, r *http.Request) { s.answer(p, w, r) })
	}
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // It returns when Close is called.
	return s, nil
}

// URL returns the server's origin. OPENAI_BASE_URL is that plus "/v1".
func (s *Server) URL() string { return s.url }

// Close stops the server, and drops the replies that are under way.
func (s *Server) Close() { s.http.Close() }

// Add appends steps to the script.
func (s *Server) Add(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, steps...)
}

// RequireKey turns away requests without this key. They use up no step.
func (s *Server) RequireKey(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.key = key
}

// SetWindow makes the list of models report a window, as vLLM's does.
func (s *Server) SetWindow(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window = tokens
}

// Requests returns the inference requests so far, in order.
func (s *Server) Requests() []Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	window := cmp.Or(s.window, 128_000)
	s.mu.Unlock()
	writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": Model, "object": "model", "max_model_len": window}}})
}

func (s *Server) answer(p protocol, w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req, err := parseRequest(p, r, body)
	if err != nil {
		writeJSON(w, http.StatusBadRequest, p.errorBody(http.StatusBadRequest, err.Error()))
		return
	}
	step := s.next(req.Seen)
	if step.Status == 0 {
		play(p, step, req, &stream{w: w, done: r.Context().Done()})
		return
	}
	if step.RetryAfter != "" {
		w.Header().Set("Retry-After", step.RetryAfter)
	}
	writeJSON(w, step.Status, p.errorBody(step.Status, cmp.Or(step.ErrorMessage, usualMessage(step.Status, req.Model))))
}

func (s *Server) next(seen Seen) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, seen)
	switch {
	case s.key != "" && seen.Key != s.key && seen.Protocol == (gemini{}).name():
		return Step{Status: http.StatusBadRequest, ErrorMessage: "API key not valid."}
	case s.key != "" && seen.Key != s.key: // Like some real servers, it repeats the key.
		return Step{Status: http.StatusUnauthorized, ErrorMessage: "Incorrect API key provided: " + seen.Key}
	case len(s.steps) == 0:
		return Step{Status: http.StatusBadRequest, ErrorMessage: "the script has no more steps"}
	}
	i := slices.IndexFunc(s.steps, func(step Step) bool { return step.fits(seen.Body) })
	if i < 0 {
		return Step{Status: http.StatusBadRequest, ErrorMessage: "the script has no step for this request"}
	}
	step := s.steps[i]
	s.steps = slices.Delete(s.steps, i, i+1)
	step.Calls = slices.Clone(step.Calls)
	for i, call := range step.Calls {
		if call.ID == "" {
			s.calls++
			step.Calls[i].ID = fmt.Sprintf("call_%d", s.calls)
		}
	}
	return step
}

func (step Step) fits(body []byte) bool {
	if bytes.Contains(body, []byte(step.When)) {
		return true
	}
	for _, escapeHTML := range []bool{false, true} { // The SDKs differ.
		var quoted bytes.Buffer
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(step.When) // A string always encodes.
		if bytes.Contains(body, quoted.Bytes()[1:quoted.Len()-len("\"\n")]) {
			return true
		}
	}
	return false
}

func usualMessage(status int, model string) string {
	if status == http.StatusNotFound {
		return fmt.Sprintf("The model %q does not exist.", model)
	}
	return strings.ToLower(http.StatusText(status))
}

// object is a JSON object.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A client that has left needs no answer.
}

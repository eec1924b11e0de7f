package inference

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// dialect is the least that a worker and a server say in one protocol.
type dialect struct {
	path, tokenHeader, basePath string
	// request has the fields of a request, without their braces.
	request, reply string
}

var dialects = map[string]dialect{
	"responses": {"/v1/responses", "Authorization", "/v1", `"model":"m","input":"hi"`, `{"status":"completed"}`},
	"chat":      {"/v1/chat/completions", "Authorization", "/v1", `"model":"m","messages":[]`, `{"choices":[{"finish_reason":"stop"}]}`},
	"anthropic": {"/v1/messages?beta=true", "X-Api-Key", "", `"model":"m","messages":[]`, `{"stop_reason":"end_turn"}`},
	"gemini":    {"/v1beta/models/m:streamGenerateContent?alt=sse", "X-Goog-Api-Key", "", `"contents":[]`, `{"candidates":[{"finishReason":"STOP"}]}`},
}

// with returns a request with more fields.
func (d dialect) with(fields string) string {
	return "{" + strings.TrimSuffix(d.request+","+fields, ",") + "}"
}

// rig is a relay between a worker's side and a server, with books that allow each reply the same length.
type rig struct {
	*Relay
	dialect
	t      *testing.T
	origin string

	mu sync.Mutex
	seen
}

type seen struct {
	allowed                          int
	reserveErr, callingErr, meterErr error
	// metering, if set, holds up each call's metering until it is closed.
	metering chan struct{}

	requests []*http.Request
	bodies   []string
	recorded []Call
	results  []Result
	denials  []Refusal
	held     int
}

func newRig(t *testing.T, protocol string, answer http.HandlerFunc, changes ...func(*RelayOptions)) *rig {
	t.Helper()
	r := &rig{t: t, dialect: dialects[protocol], seen: seen{allowed: 5000}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.change(func() { r.requests, r.bodies = append(r.requests, req), append(r.bodies, string(body)) })
		if answer == nil {
			_, _ = io.WriteString(w, r.reply)
			return
		}
		answer(w, req)
	}))
	t.Cleanup(server.Close)
	options := RelayOptions{
		Endpoint: Endpoint{Protocol: protocol, BaseURL: server.URL + r.basePath, KeyHeader: "X-Real-Key", Key: key},
		Model:    "m", KeyVariable: "THE_KEY", Mask: masking("hunter2"), Getenv: noVariables, Accounts: r,
		EstimateTokens: func(text string) int { return len(text) },
	}
	for _, change := range changes {
		change(&options)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if r.Relay, err = NewRelay(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	r.Serve(listener)
	r.origin = "http://" + listener.Addr().String()
	return r
}

func allowingWeb(o *RelayOptions) { o.AllowWeb = true }

func (r *rig) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) saw() (s seen) {
	r.change(func() { s = r.seen })
	return s
}

func (r *rig) Reserve(_ context.Context, _, wanted int) (Hold, error) {
	s := r.saw()
	if s.reserveErr != nil {
		return nil, s.reserveErr
	}
	r.change(func() { r.held++ })
	return rigHold{r, min(s.allowed, cmp.Or(wanted, s.allowed))}, nil
}

func (r *rig) Denied(_ context.Context, refusal Refusal) error {
	r.change(func() { r.denials = append(r.denials, refusal) })
	return r.saw().callingErr
}

type rigHold struct {
	*rig
	tokens int
}

func (h rigHold) OutputTokens() int { return h.tokens }

func (h rigHold) Calling(_ context.Context, call Call) error {
	h.change(func() { h.recorded = append(h.recorded, call) })
	return h.saw().callingErr
}

func (h rigHold) Called(_ context.Context, result Result) {
	if gate := h.saw().metering; gate != nil {
		<-gate
	}
	h.change(func() { h.results = append(h.results, result) })
}

func (h rigHold) Release(context.Context) error {
	h.change(func() { h.held-- })
	return h.saw().meterErr
}

func (r *rig) newRequest(method, path, body string) *http.Request {
	req := request(r.t, method, r.origin+path, body)
	req.Header.Set(r.tokenHeader, map[string]string{"Authorization": "Bearer "}[r.tokenHeader]+r.Token)
	return req
}

// answer is what the worker got. err says that it broke off.
type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

func send(req *http.Request) answer {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return answer{err: err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body), err}
}

func (r *rig) post(body string) answer { return send(r.newRequest(http.MethodPost, r.path, body)) }

// open returns a reply that is still under way.
func (r *rig) open() io.Reader {
	r.t.Helper()
	resp, err := http.DefaultTransport.RoundTrip(r.newRequest(http.MethodPost, r.path, r.with("")))
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { resp.Body.Close() })
	return resp.Body
}

// wantDenied checks that the rig's only request was refused, put on record and never sent.
func (r *rig) wantDenied(got answer, words string) {
	r.t.Helper()
	if got.status != http.StatusPaymentRequired || got.header.Get("X-Should-Retry") != "false" || !strings.Contains(got.body, words) {
		r.t.Errorf("want a refusal with %q, got %d %s", words, got.status, got.body)
	}
	if s := r.saw(); len(s.requests) != 0 || len(s.denials) != 1 {
		r.t.Errorf("the server got %q, and the denials are %v", s.bodies, s.denials)
	}
}

// wantSent returns the body that the server got last.
func (r *rig) wantSent(got answer) string {
	r.t.Helper()
	bodies := r.saw().bodies
	if got.status != http.StatusOK || got.err != nil || len(bodies) == 0 {
		r.t.Fatalf("the request did not pass: %d %s %v", got.status, got.body, got.err)
	}
	return bodies[len(bodies)-1]
}

func (r *rig) fatalError() error {
	select {
	case err := <-r.Fatal():
		return err
	default:
		return nil
	}
}

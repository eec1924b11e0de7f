package inference

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// mostBuffered bounds the memory that one worker's parallel requests take.
const mostBuffered = 2 * maxRequestBytes

// call is a request that has passed inspection and has its share of the budget.
type call struct {
	route route
	body  []byte
	hold  Hold
}

// answer takes a request from its first byte to its last. It has written nothing if it returns a refusal.
func (r *Relay) answer(w http.ResponseWriter, req *http.Request, route route) *Refusal {
	in := &inspection{protocol: route.protocol, model: r.options.Model}
	if route.protocol == "gemini" {
		if refusal := in.checkModel(route.pathModel); refusal != nil {
			return refusal
		}
	}
	counted := &countedBody{from: req.Body, relay: r}
	defer func() { r.buffered.Add(-counted.size) }()
	raw, refusal := counted.readAll(req.Header)
	if refusal != nil {
		return refusal
	}
	body, refusal := parseBody(raw)
	if refusal != nil {
		return refusal
	}
	refusal = in.check(body, r.options.AllowWeb)
	inputTokens := in.inputTokens(raw, r.options.EstimateTokens)
	if route.countTokens { // It goes nowhere, so nothing in it needs refusing.
		writeJSON(w, http.StatusOK, document{map[string]string{"anthropic": "input_tokens", "gemini": "totalTokens"}[route.protocol]: inputTokens})
		return nil
	}
	if refusal != nil {
		return refusal
	}
	if refusal := makeMeterable(route.protocol, &body); refusal != nil {
		return refusal
	}
	limit, refusal := findOutputLimit(route.protocol, body, r.options.ChatLimitField)
	if refusal != nil {
		return refusal
	}
	hold, err := r.options.Accounts.Reserve(req.Context(), inputTokens, limit.wanted)
	if err != nil {
		r.stop(w, req, route, err)
		return nil
	}
	defer func() { r.end(hold.Release(context.WithoutCancel(req.Context()))) }()
	r.forward(w, req, call{route, r.withoutToken(limit.apply(route.protocol, body, hold.OutputTokens()).encode()), hold})
	return nil
}

// stop ends the relay for err, unless that only says that the worker hung up.
func (r *Relay) stop(w http.ResponseWriter, req *http.Request, route route, err error) {
	if req.Context().Err() == nil {
		r.end(err)
	}
	writeError(w, route.protocol, statusRefused, string(r.mask([]byte(err.Error()))))
}

// forward sends a call through the transport, and its reply to the worker.
func (r *Relay) forward(w http.ResponseWriter, req *http.Request, c call) {
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	stall := time.AfterFunc(r.options.StallTimeout, func() { cancel(errors.New("it sent nothing for " + r.options.StallTimeout.String())) })
	defer stall.Stop()

	t, observer := *r.transports[c.route.protocol], &watchedCall{Observer: c.hold}
	t.observer = observer
	address := *t.scope.base
	address.Path, address.RawPath, address.RawQuery = address.Path+c.route.path, "", c.route.query(req.URL.Query(), r.options.APIVersion)
	out := &http.Request{Method: http.MethodPost, URL: &address, Header: r.cleanHeader(req.Header), Body: io.NopCloser(bytes.NewReader(c.body))}
	resp, err := t.RoundTrip(out.WithContext(ctx))
	switch {
	case err != nil && !observer.allowed:
		r.stop(w, req, c.route, err)
	case err != nil:
		cause := string(r.mask([]byte("no answer from " + t.scope.base.String() + ": " + err.Error())))
		r.failed(cause)
		writeError(w, c.route.protocol, http.StatusBadGateway, cause)
	default:
		defer resp.Body.Close()
		r.passReply(w, resp, c, func() { stall.Reset(r.options.StallTimeout) })
	}
}

// watchedCall tells a call that was never sent from one that failed on the way.
type watchedCall struct {
	Observer
	allowed bool
}

func (c *watchedCall) Calling(ctx context.Context, call Call) error {
	err := c.Observer.Calling(ctx, call)
	c.allowed = err == nil
	return err
}

// cleanHeader leaves out the values that hold a secret. The transport then keeps only the names that it allows.
func (r *Relay) cleanHeader(from http.Header) http.Header {
	clean := http.Header{}
	for _, name := range requestHeaders {
		for _, text := range from.Values(name) {
			if string(r.mask([]byte(text))) == text {
				clean.Add(name, text)
			}
		}
	}
	// Another character set would have the provider read something else than was inspected.
	clean.Set("Content-Type", "application/json")
	return clean
}

// countedBody charges what it reads to the relay's buffer.
type countedBody struct {
	from  io.Reader
	relay *Relay
	size  int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	b.size += int64(n)
	if b.relay.buffered.Add(int64(n)) > mostBuffered || b.size > maxRequestBytes {
		return 0, errTooLarge
	}
	return n, err
}

var errTooLarge = errors.New("too large")

func (b *countedBody) readAll(header http.Header) ([]byte, *Refusal) {
	if encoding := header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, refuse("its body is compressed, and cannot be inspected. Turn off the worker's request compression")
	}
	raw, err := io.ReadAll(b)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, refuse("a request may be %d MiB, and those under way %d MiB together", maxRequestBytes>>20, mostBuffered>>20)
	case err != nil:
		return nil, refuse("its body broke off")
	}
	return raw, nil
}

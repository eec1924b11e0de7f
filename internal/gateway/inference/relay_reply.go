package inference

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"drydock/internal/fault"
)

const (
	// MostBytesPerToken is more than even indentation packs into a token, over a whole reply.
	MostBytesPerToken = 16
	maxErrorBytes     = 64 << 10
	streamBufferBytes = 4 << 10
)

// replyHeaders are those that a worker needs. Others name the user's account, or set cookies.
var replyHeaders = []string{"Content-Type", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "Request-Id", "X-Request-Id"}

// passReply calls alive whenever the endpoint has sent something.
func (r *Relay) passReply(w http.ResponseWriter, resp *http.Response, c call, alive func()) {
	for _, name := range replyHeaders {
		if text := resp.Header.Get(name); text != "" {
			w.Header().Set(name, string(r.withoutKey([]byte(text))))
		}
	}
	if resp.StatusCode != http.StatusOK {
		r.passError(w, resp, c.route.protocol)
		return
	}
	if err := r.stream(w, resp.Body.(*meteredBody), c.hold.OutputTokens(), alive); err != nil {
		r.failed(string(r.mask([]byte("the reply broke off: " + err.Error()))))
		// A clean end would pass for a whole reply, or send the worker into a tight loop.
		panic(http.ErrAbortHandler)
	}
	r.succeeded()
}

func (r *Relay) stream(w http.ResponseWriter, body *meteredBody, allowed int, alive func()) error {
	flusher, filter := http.NewResponseController(w), keyFilter{forms: r.keyForms()}
	for buffer := make([]byte, streamBufferBytes); ; {
		n, err := body.Read(buffer)
		alive()
		reply := body.soFar()
		if reply.TextBytes > int64(allowed)*MostBytesPerToken {
			overrun := fault.New("budget", "%s went on far past the %d tokens that it was allowed, so its reply was cut off", r.options.Model, allowed).
				WithFix("Its server ignores the output limit. Resume the run, with another --model or a higher --max-tokens.")
			r.end(overrun)
			return overrun
		}
		_, gone := w.Write(filter.next(buffer[:n], errors.Is(err, io.EOF)))
		switch err = cmp.Or(gone, flusher.Flush(), err); {
		case err == nil:
		case reply.Whole: // Workers hang up at the last event.
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("it ended without a finish reason")
		default:
			return err
		}
	}
}

// passError reads the endpoint's error whole, to find a key in it however that is escaped.
func (r *Relay) passError(w http.ResponseWriter, resp *http.Response, protocol string) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	if err != nil || len(body) == maxErrorBytes {
		body = nil // It might end in half a key.
	}
	_ = resp.Body.Close() // The call is metered before the worker hears of it.
	body = r.withoutKey(maskBody(body, r.mask))
	if err := r.hopeless(resp.StatusCode, body); err != nil {
		r.end(err)
		writeError(w, protocol, statusRefused, err.Error())
		return
	}
	const shown = 300
	cause := fmt.Sprintf("%s answered HTTP %d: %s", r.options.Endpoint.BaseURL, resp.StatusCode, strings.ToValidUTF8(string(body[:min(len(body), shown)]), ""))
	r.failed(cause)
	if resp.StatusCode < http.StatusBadRequest { // Redirects are neither followed nor passed on.
		writeError(w, protocol, statusRefused, cause)
		return
	}
	w.WriteHeader(resp.StatusCode)
	_, _ = w.Write(body)
}

// hopeless explains the errors that no retry mends. It does not quote them, since vendors show the ends of the key there.
func (r *Relay) hopeless(status int, body []byte) error {
	o, said := r.options, bytes.ToLower(body)
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(said, []byte(phrase)) })
	}
	switch {
	case status == http.StatusPaymentRequired || mentions("insufficient_quota", "billing_hard_limit", "credit balance"):
		return fault.New("quota", "the account behind %s is out of credit or quota (HTTP %d)", o.Model, status).
			WithFix("Add credit or raise the limit with the provider, or choose another --model.")
	case status != http.StatusUnauthorized && status != http.StatusForbidden && !mentions("api_key_invalid", "invalid_api_key", "api key not valid"):
		return nil
	case o.Endpoint.Key == "":
		return fault.Usage("wrong_key", "%s wants a key, and none is set", o.Endpoint.BaseURL).WithFix("Put the key for this endpoint in %s.", o.KeyVariable)
	}
	return fault.Usage("wrong_key", "%s did not accept the key in %s (HTTP %d)", o.Endpoint.BaseURL, o.KeyVariable, status).
		WithFix("Set %s to a current key that may use %s at this endpoint.", o.KeyVariable, o.Model)
}

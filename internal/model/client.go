package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"drydock/internal/fault"
)

const (
	placeholderKey = "attached-by-the-gateway"
	// A local model reading a long prompt, or a large one reasoning, is silent for minutes.
	defaultStallTimeout = 10 * time.Minute
	// Keep-alives and hidden reasoning hold off a stall, but for this many stall timeouts at most.
	stallsWithoutText = 6
	defaultBackoff    = time.Second
	// maxWait is the longest Retry-After that is sat out rather than reported.
	maxWait = 2 * time.Minute
	// minOutput is asked for even when the estimate, which errs high, leaves no room.
	minOutput = 256
)

// Client calls one model, with retries. It is safe for concurrent use.
type Client struct {
	provider     Provider
	explainer    explainer
	target       Target // without the key
	stallTimeout time.Duration
	backoff      time.Duration
	after        func(time.Duration) <-chan time.Time

	refusesTemperature atomic.Bool
}

// Option adjusts a Client.
type Option func(*Client)

// WithStallTimeout sets how long an endpoint may send nothing.
func WithStallTimeout(d time.Duration) Option { return func(c *Client) { c.stallTimeout = d } }

// WithBackoff sets the wait before the first retry. Each later one is twice as long.
func WithBackoff(d time.Duration) Option { return func(c *Client) { c.backoff = d } }

// WithTimer replaces time.After for the waits between tries.
func WithTimer(after func(time.Duration) <-chan time.Time) Option {
	return func(c *Client) { c.after = after }
}

// NewClient returns a client that sends everything through transport, which attaches the key.
func NewClient(adapters Adapters, t Target, transport http.RoundTripper, options ...Option) (*Client, error) {
	adapt, ok := adapters[t.Protocol]
	if !ok {
		return nil, fault.Usage("provider_error", "this program was built without the %q protocol that %s needs", t.Protocol, t).
			WithFix("Choose another provider with --model.")
	}
	c := &Client{stallTimeout: defaultStallTimeout, backoff: defaultBackoff, after: time.After}
	for _, option := range options {
		option(c)
	}
	c.explainer = newExplainer(t, c.stallTimeout)
	t.Key = placeholderKey
	provider, err := adapt(t, &http.Client{Transport: watcher{transport}})
	if err != nil {
		return nil, fmt.Errorf("setting up %s: %w", t, err)
	}
	c.provider, c.target = provider, t
	return c, nil
}

// Complete returns the model's whole reply, a *fault.Error, or the context's error.
func (c *Client) Complete(ctx context.Context, req Request, progress Progress) (Reply, error) {
	req, err := c.fit(req)
	if err != nil {
		return Reply{}, err
	}
	onText := progress.Text
	if onText == nil {
		onText = func(string) {}
	}
	for try := 1; ; try++ {
		reply, err := c.send(ctx, req, onText)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return Reply{}, context.Cause(ctx)
		}
		f := c.explainer.explain(err)
		if try >= f.tries || f.wait > maxWait {
			return Reply{}, f.err
		}
		wait := cmp.Or(f.wait, jittered(c.backoff<<(try-1)))
		if progress.Retrying != nil {
			progress.Retrying(f.err.Error(), wait)
		}
		select {
		case <-c.after(wait):
		case <-ctx.Done():
			return Reply{}, context.Cause(ctx)
		}
	}
}

// jittered keeps parallel workers from coming back at the same moment.
func jittered(d time.Duration) time.Duration { return d - rand.N(d/4+1) }

// fit makes a request one that the model can take.
func (c *Client) fit(req Request) (Request, error) {
	t, prompt := c.target, req.estimateTokens()
	if req.MaxOutput <= 0 || t.MaxOutput > 0 && req.MaxOutput > t.MaxOutput {
		req.MaxOutput = cmp.Or(t.MaxOutput, assumedMaxOutput)
	}
	if t.Window > 0 && !t.WindowAssumed {
		// Near the limit the server is the judge. Far past it, some cut the prompt silently.
		if prompt > 2*t.Window {
			return req, c.explainer.tooLong(fmt.Sprintf("it has about %d tokens", prompt))
		}
		req.MaxOutput = min(req.MaxOutput, max(t.Window-prompt, minOutput))
	}
	// Vendors reject an empty turn, which is what an empty reply becomes.
	req.Messages = slices.Clone(req.Messages)
	for i, m := range req.Messages {
		if strings.TrimSpace(m.Text) == "" {
			req.Messages[i].Text = "(no text)"
		}
	}
	return req, nil
}

// send learns whether the model takes a temperature: most reasoning models do not.
func (c *Client) send(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	if c.refusesTemperature.Load() {
		req.Temperature = nil
	}
	reply, err := c.stream(ctx, req, onText)
	if e, ok := errors.AsType[*APIError](err); ok && req.Temperature != nil && e.Invalid() &&
		e.Mentions("temperature") && e.Mentions("support", "deprecated", "not permitted", "only be set") {
		c.refusesTemperature.Store(true)
		return c.send(ctx, req, onText)
	}
	return reply, err
}

// stream makes one watched call, and returns the error that is nearest to the cause.
func (c *Client) stream(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watch{patience: c.stallTimeout, cancel: cancel}
	textless := time.AfterFunc(stallsWithoutText*c.stallTimeout, func() { cancel(errNoText) })
	defer textless.Stop()
	reply, err := c.provider.Stream(context.WithValue(ctx, watchKey{}, w), req, func(delta string) {
		if delta != "" {
			textless.Stop()
			onText(delta)
			textless.Reset(stallsWithoutText * c.stallTimeout)
		}
	})
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return Reply{}, context.Cause(ctx)
	case !w.used:
		return Reply{}, c.explainer.unbuilt(err)
	}
	return Reply{}, cmp.Or(w.err, err)
}

package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"
)

const (
	maxRedirects = 10
	// postPatience multiplies the stall timeout for an API, which may think for minutes.
	postPatience = 5
)

// outgoing is a request that the rules have admitted.
type outgoing struct {
	method string
	url    *url.URL
	header http.Header
	body   io.Reader
	length int64
	// own marks the gateway's request for a registry's page.
	own bool
	// repository is set for a Git fetch that wants commits.
	repository *Package
}

// follow sends a request to a registry and follows its redirects, each under its own
// address check and with only the login that belongs there.
func (c *courier) follow(ctx context.Context, out outgoing, r route) (*http.Response, error) {
	for range maxRedirects {
		response, err := c.send(ctx, out, r)
		if err != nil {
			return nil, err
		}
		next, to, ok := redirectTarget(response)
		if !ok {
			return response, nil
		}
		response.Body.Close()
		out.url, r = next, c.gateway.redirectRoute(ctx, r, next, to)
	}
	return nil, errors.New("it redirects too often")
}

func redirectTarget(response *http.Response) (*url.URL, endpoint, bool) {
	location, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 || response.StatusCode == http.StatusNotModified {
		return nil, endpoint{}, false
	}
	to, ok := endpointOf(location)
	return canonicalURL(location.Scheme, to, location), to, ok
}

// send is the one place where a request leaves.
func (c *courier) send(ctx context.Context, out outgoing, r route) (*http.Response, error) {
	header := requestHeader(out.header, r)
	login := c.loginFor(out, r)
	maps.Copy(header, login)
	if c.recorder.Requesting(ctx, out.method, shown(out.url), login != nil) != nil {
		return nil, refuse(r.endpoint, "The request could not be put on record.", "")
	}

	patience := c.gateway.upstream.stallTimeout
	if r.mayPost {
		patience *= postPatience
	}
	watch := newStallWatch(ctx, patience)
	request := (&http.Request{Method: out.method, URL: out.url, Header: header, ContentLength: out.length}).WithContext(watch.ctx)
	if out.length != 0 {
		request.Body = io.NopCloser(progressReader{out.body, watch})
	}
	response, err := c.gateway.upstream.roundTrip(request, r)
	if err != nil {
		defer watch.stop()
		return nil, watch.explain(err)
	}
	response.Body = watchedBody{progressReader{response.Body, watch}, response.Body}
	return response, nil
}

// stallWatch ends its context when no bytes have moved for too long.
type stallWatch struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func newStallWatch(ctx context.Context, patience time.Duration) *stallWatch {
	w := &stallWatch{patience: patience}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(patience, func() { w.cancel(fmt.Errorf("it sent nothing for %v", patience)) })
	return w
}

func (w *stallWatch) explain(err error) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return err
}

func (w *stallWatch) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

type progressReader struct {
	reader io.Reader
	watch  *stallWatch
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if r.watch.ctx.Err() == nil {
		r.watch.timer.Reset(r.watch.patience)
	}
	return n, err
}

type watchedBody struct {
	progressReader
	closer io.Closer
}

func (b watchedBody) Close() error {
	defer b.watch.stop()
	return b.closer.Close()
}

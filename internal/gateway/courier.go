package gateway

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/singleflight"

	"drydock/internal/gateway/registry"
)

// courier carries requests upstream: a sandbox's, and the gateway's own.
type courier struct {
	gateway  *Gateway
	recorder Recorder
	// ctx outlasts any one client, so that an impatient one cuts no shared read short.
	ctx     context.Context
	reading singleflight.Group
}

// filesOn returns what a registry's page says. Requests that need it at once share one read.
func (c *courier) filesOn(source registry.Source, page registry.Page) ([]registry.File, error) {
	key := page.URL.String() + " " + page.Accept
	if files, ok := c.gateway.named.knownPage(key); ok {
		return files, nil
	}
	to, _ := endpointOf(page.URL)
	out := outgoing{method: http.MethodGet, url: page.URL, own: true, header: http.Header{
		"Accept": {page.Accept}, "Accept-Encoding": {"gzip"}, "User-Agent": {"drydock"},
	}}
	files, err, _ := c.reading.Do(key, func() (any, error) {
		response, err := c.follow(c.ctx, out, registryRoute(source, to))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return readPage(page, response)
	})
	if err != nil {
		return nil, fmt.Errorf("asking %s about its files: %w", to, err)
	}
	c.gateway.named.keepPage(key, files.([]registry.File))
	return files.([]registry.File), nil
}

func readPage(page registry.Page, response *http.Response) ([]registry.File, error) {
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return nil, fmt.Errorf("it answered with status %d", status)
	case status != http.StatusOK:
		return nil, nil
	}
	body := &failureReader{Reader: response.Body}
	if response.Header.Get("Content-Encoding") == "gzip" {
		plain, err := gzip.NewReader(response.Body)
		if err != nil {
			return nil, err
		}
		body.Reader = plain
	}
	files := page.Files(registry.Reply{Body: body, ContentType: response.Header.Get("Content-Type"), URL: response.Request.URL})
	return files, body.failure
}

// failureReader tells a page that broke off from one that lists nothing.
type failureReader struct {
	io.Reader
	failure error
}

func (r *failureReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		r.failure = cmp.Or(r.failure, err)
	}
	return n, err
}

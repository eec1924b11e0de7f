package gateway

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"drydock/internal/gateway/registry"
)

const maxRecentListings = 8

// noteListing remembers the pages that clients have lately read, which may name
// archives whose URLs do not tell their package.
func (s *Session) noteListing(source registry.Source, u *url.URL) {
	listing, ok := source.ListingAt(u)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ok && !slices.Contains(s.recent, listing) {
		s.recent = append([]registry.Listing{listing}, s.recent[:min(len(s.recent), maxRecentListings-1)]...)
	}
}

func (s *Session) recentListings() []registry.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.recent
}

// askRegistries finds out whether a registry keeps archives on u's server. The
// gateway reads the registry's page for itself, so it works the same when a lock file
// leads straight to the archive, and nothing that a client fetched is ever parsed.
func (s *Session) askRegistries(ctx context.Context, sources []registry.Source, u *url.URL, to endpoint) (registry.Source, bool, error) {
	var listings []registry.Listing
	for _, source := range sources {
		if listing, ok := source.ListingFor(u); ok {
			listings = append(listings, listing)
		}
	}
	likely := len(listings)
	var unreachable error
	for i, listing := range append(listings, s.recentListings()...) {
		if err := s.passGate(ctx, to); err != nil {
			return registry.Source{}, false, err
		}
		links, err := s.linksOn(listing)
		if _, refused := errors.AsType[*refusal](err); i < likely && !refused {
			unreachable = cmp.Or(unreachable, err)
		}
		if slices.ContainsFunc(links, func(link *url.URL) bool { return registry.Origin(link) == registry.Origin(u) }) {
			s.gateway.named.add(registry.Origin(u), listing.Source)
			return listing.Source, true, nil
		}
	}
	return registry.Source{}, false, unreachable
}

// loginFor returns the user's login for a download, or nil. Some registries keep
// archives on their own server but outside their path: those get the login only if
// the registry lists that very archive.
func (s *Session) loginFor(out outgoing, r route) http.Header {
	if !r.toRegistry() {
		return nil
	}
	config, u := s.gateway.config, out.url
	if login := config.Login(u); login != nil || out.own {
		return login
	}
	for _, source := range config.Sources {
		listing, ok := source.ListingFor(u)
		if !ok || registry.Origin(source.URL) != registry.Origin(u) {
			continue
		}
		page, _ := listing.Request()
		if login := config.Login(page); login != nil {
			links, _ := s.linksOn(listing)
			if slices.ContainsFunc(links, func(link *url.URL) bool { return listing.Names(link, u) }) {
				return login
			}
		}
	}
	return nil
}

// linksOn returns the archives on a page. Requests that need it at once share one read.
func (s *Session) linksOn(listing registry.Listing) ([]*url.URL, error) {
	if links, ok := s.gateway.named.knownLinks(listing); ok {
		return links, nil
	}
	page, accept := listing.Request()
	to, _ := endpointOf(page)
	out := outgoing{method: http.MethodGet, url: page, own: true, header: http.Header{
		"Accept": {accept}, "Accept-Encoding": {"gzip"}, "User-Agent": {"drydock"},
	}}
	links, err, _ := s.reading.Do(page.String(), func() (any, error) {
		response, err := s.follow(s.ctx, out, registryRoute(listing.Source, to))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return readLinks(listing, response)
	})
	if err != nil {
		return nil, fmt.Errorf("asking %s where its files are: %w", to, err)
	}
	s.gateway.named.keepLinks(listing, links.([]*url.URL))
	return links.([]*url.URL), nil
}

func readLinks(listing registry.Listing, response *http.Response) ([]*url.URL, error) {
	switch {
	case response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests:
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	case response.StatusCode != http.StatusOK:
		return nil, nil
	}
	body := &failureReader{Reader: response.Body}
	var page io.Reader = body
	if response.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if page, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	links := listing.Links(page, response.Header.Get("Content-Type"), response.Request.URL)
	return links, body.failure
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

package gateway

import (
	"cmp"
	"context"
	"errors"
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
		files, err := s.filesOn(listing.Source, listing.Page())
		if _, refused := errors.AsType[*refusal](err); i < likely && !refused {
			unreachable = cmp.Or(unreachable, err)
		}
		if slices.ContainsFunc(files, func(f registry.File) bool { return f.IsOn(u) }) {
			s.gateway.named.add(registry.Origin(u), listing.Source)
			return listing.Source, true, nil
		}
	}
	return registry.Source{}, false, unreachable
}

// loginFor returns the user's login for a download, or nil. Some registries keep
// archives on their own server but outside their path: those get the login only if
// the registry lists that very archive.
func (c *courier) loginFor(out outgoing, r route) http.Header {
	if !r.toRegistry() {
		return nil
	}
	config, u := c.gateway.config, out.url
	if login := config.Login(u); login != nil || out.own {
		return login
	}
	for _, source := range config.Sources {
		listing, ok := source.ListingFor(u)
		if !ok || registry.Origin(source.URL) != registry.Origin(u) {
			continue
		}
		page := listing.Page()
		if login := config.Login(page.URL); login != nil {
			files, _ := c.filesOn(source, page)
			if slices.ContainsFunc(files, func(f registry.File) bool { return listing.Names(f, u) }) {
				return login
			}
		}
	}
	return nil
}

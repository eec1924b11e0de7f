package gateway

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"drydock/internal/gateway/registry"
)

const (
	maxNamedPlaces    = 4096
	maxKeptListings   = 32
	maxRecentListings = 8
)

// namedPlaces remembers what the registries of a run have pointed to.
type namedPlaces struct {
	reading singleflight.Group

	mu sync.Mutex
	// places is keyed by origin for a download host, and by origin and path for the
	// target of a redirect, which vouches for nothing else on its server.
	places  map[string]registry.Source
	links   map[registry.Listing][]*url.URL
	recent  []registry.Listing
	private map[string]bool
}

func newNamedPlaces() *namedPlaces {
	return &namedPlaces{places: map[string]registry.Source{}, links: map[registry.Listing][]*url.URL{}, private: map[string]bool{}}
}

func (n *namedPlaces) find(u *url.URL) (registry.Source, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if source, ok := n.places[registry.Origin(u)]; ok {
		return source, true
	}
	source, ok := n.places[registry.Origin(u)+u.Path]
	return source, ok
}

func (n *namedPlaces) add(place string, source registry.Source) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.places) >= maxNamedPlaces {
		clear(n.places) // Whatever is still needed will be named again.
	}
	n.places[place] = source
}

// noteRequest remembers the pages that clients have lately read, which may name
// archives whose URLs do not tell their package.
func (n *namedPlaces) noteRequest(source registry.Source, u *url.URL) {
	listing, ok := source.ListingAt(u)
	n.mu.Lock()
	defer n.mu.Unlock()
	if ok && !slices.Contains(n.recent, listing) {
		n.recent = append([]registry.Listing{listing}, n.recent[:min(len(n.recent), maxRecentListings-1)]...)
	}
}

func (n *namedPlaces) recentListings() []registry.Listing {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.recent
}

// linksOn returns the links of a page, calling read only if they are not yet known.
func (n *namedPlaces) linksOn(listing registry.Listing, read func() ([]*url.URL, error)) ([]*url.URL, error) {
	n.mu.Lock()
	links, ok := n.links[listing]
	n.mu.Unlock()
	if ok {
		return links, nil
	}
	page, _ := listing.Request()
	result, err, _ := n.reading.Do(page.String(), func() (any, error) { return read() })
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.links) >= maxKeptListings {
		clear(n.links)
	}
	n.links[listing] = result.([]*url.URL)
	return n.links[listing], nil
}

// isPrivate reports whether a registry is at a private address.
func (n *namedPlaces) isPrivate(ctx context.Context, up *upstream, source registry.Source) bool {
	e, _ := endpointOf(source.URL)
	n.mu.Lock()
	answer, ok := n.private[e.host]
	n.mu.Unlock()
	if ok {
		return answer
	}
	lookupCtx, cancel := context.WithTimeout(ctx, proxiedLookupTimeout)
	defer cancel()
	addresses, _ := up.resolve(lookupCtx, e)
	answer = slices.ContainsFunc(addresses, func(a netip.Addr) bool { return classify(a) != public })
	if ctx.Err() == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.private[e.host] = answer
	}
	return answer
}

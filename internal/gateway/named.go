package gateway

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"sync"

	"drydock/internal/gateway/netclass"
	"drydock/internal/gateway/registry"
)

const (
	maxNamedPlaces = 4096
	maxKeptPages   = 32
)

// namedPlaces remembers what the registries of a run have pointed to.
type namedPlaces struct {
	mu sync.Mutex
	// places is keyed by origin for a download host, and by origin and path for the
	// target of a redirect, which vouches for nothing else on its server.
	places  map[string]registry.Source
	pages   map[string][]registry.File
	private map[string]bool
}

func newNamedPlaces() *namedPlaces {
	return &namedPlaces{places: map[string]registry.Source{}, pages: map[string][]registry.File{}, private: map[string]bool{}}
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

func (n *namedPlaces) knownPage(key string) ([]registry.File, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	files, ok := n.pages[key]
	return files, ok
}

func (n *namedPlaces) keepPage(key string, files []registry.File) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.pages) >= maxKeptPages {
		clear(n.pages)
	}
	n.pages[key] = files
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
	answer = slices.ContainsFunc(addresses, func(a netip.Addr) bool { return netclass.Of(a) != netclass.Public })
	if ctx.Err() == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.private[e.host] = answer
	}
	return answer
}

package gateway

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"drydock/internal/gateway/netclass"
	"drydock/internal/gateway/registry"
)

// route is the grant under which a request goes out.
type route struct {
	endpoint
	reach netclass.Class
	// source is the registry that the request is for; it is zero for a granted host.
	source registry.Source
	// mayPost marks a request that is more than a download.
	mayPost bool
}

func (r route) toRegistry() bool { return r.source.URL != nil }

// findRoute decides whether a download may go out. No name is resolved before it
// is granted, since a lookup would carry data out as well as any request.
func (s *Session) findRoute(ctx context.Context, u *url.URL, to endpoint) (route, error) {
	g := s.gateway
	if reach, ok := g.grantedReach(to); ok {
		source, _ := sourceAt(g.config.Sources, u)
		return route{endpoint: to, reach: reach, source: source}, nil
	}
	sources, err := g.sources(s.ctx) // An impatient client must not cut discovery short.
	if err != nil {
		return route{}, err
	}
	if source, ok := sourceAt(sources, u); ok {
		return registryRoute(source, to), s.passGate(ctx, to)
	}
	source, ok := g.named.find(u)
	if !ok {
		if source, ok, err = s.askRegistries(ctx, sources, u, to); err != nil {
			return route{}, err
		}
	}
	if !ok {
		return route{}, s.refuseUnknownHost(u, to)
	}
	if err := s.passGate(ctx, to); err != nil {
		return route{}, err
	}
	return g.downloadRoute(ctx, source, to), nil
}

func (g *Gateway) grantedReach(to endpoint) (netclass.Class, bool) {
	return slices.Concat(g.allowHosts, g.allowPost).reach(to)
}

// sourceAt returns the registry on u's server. Where one server holds several, it
// prefers the one that u lies deepest in, then one that knows u as an archive.
func sourceAt(sources []registry.Source, u *url.URL) (best registry.Source, found bool) {
	origin, bestScore := registry.Origin(u), -1
	for _, source := range sources {
		if registry.Origin(source.URL) != origin {
			continue
		}
		score := 0
		if strings.HasPrefix(u.Path, source.URL.Path) {
			score = 2 * len(source.URL.Path)
		}
		if source.Identify(u) != nil {
			score++
		}
		if score > bestScore {
			best, bestScore = source, score
		}
	}
	return best, bestScore >= 0
}

// registryRoute leads to a registry itself. A tool's default may be private too:
// networks with a mirror often answer for the usual names.
func registryRoute(source registry.Source, to endpoint) route {
	return route{endpoint: to, reach: to.namedReach(), source: source}
}

// downloadRoute leads to a host that a registry named. Only a registry that the user
// chose, or that is private itself, can lead into the user's network.
func (g *Gateway) downloadRoute(ctx context.Context, source registry.Source, to endpoint) route {
	r := route{endpoint: to, reach: netclass.Public, source: source}
	if source.Chosen || g.named.isPrivate(ctx, g.upstream, source) {
		r.reach = netclass.Private
	}
	return r
}

// redirectRoute leads to where a registry has sent a request.
func (g *Gateway) redirectRoute(ctx context.Context, from route, u *url.URL, to endpoint) route {
	if _, chosen := sourceAt(g.config.Sources, u); chosen || registry.Origin(u) == registry.Origin(from.source.URL) {
		return registryRoute(from.source, to)
	}
	r := g.downloadRoute(ctx, from.source, to)
	if reach, ok := g.grantedReach(to); ok {
		r.reach = max(r.reach, reach)
	}
	return r
}

package gateway

import (
	"context"
	"net/url"
	"slices"
	"time"

	"drydock/internal/gateway/registry"
)

// publishedDigest returns the hash that the registry publishes for an archive, if any.
// A registry that fails to answer is an error, or a failure would switch the check off.
func (c *courier) publishedDigest(source registry.Source, p Package, u *url.URL) (registry.Digest, error) {
	for _, source := range c.gateway.candidates(source, u) {
		file, err := c.lookUp(source, source.HashPages(p, u), func(f registry.File) bool { return f.Is(p, u) && f.Digest.Algorithm != "" })
		if err != nil || file.Digest.Algorithm != "" {
			return file.Digest, err
		}
	}
	return registry.Digest{}, nil
}

// Published asks the registry that a package was downloaded from when that version
// came out. The time is zero if the registry does not tell.
func (g *Gateway) Published(ctx context.Context, recorder Recorder, p Package, registryURL, archiveURL string) (time.Time, error) {
	sources, err := g.sources(ctx)
	if err != nil {
		return time.Time{}, err
	}
	u, err := url.Parse(archiveURL)
	i := slices.IndexFunc(sources, func(s registry.Source) bool { return s.Ecosystem == p.Ecosystem && s.URL.String() == registryURL })
	if err != nil || i < 0 {
		return time.Time{}, err
	}
	c := &courier{gateway: g, recorder: recorder, ctx: ctx}
	for _, source := range g.candidates(sources[i], u) {
		file, err := c.lookUp(source, source.DatePages(p, u), func(f registry.File) bool { return f.Is(p, u) && !f.Published.IsZero() })
		if err != nil || !file.Published.IsZero() {
			return file.Published, err
		}
	}
	return time.Time{}, nil
}

// candidates returns the registries that may describe the archive at u. Python indexes
// on one server often share a store, so there an archive's URL does not tell its index.
func (g *Gateway) candidates(source registry.Source, u *url.URL) []registry.Source {
	candidates := []registry.Source{source}
	for _, other := range g.config.Sources {
		if source.Ecosystem == registry.Python && other.Ecosystem == registry.Python && *other.URL != *source.URL &&
			(registry.Origin(other.URL) == registry.Origin(source.URL) || registry.Origin(other.URL) == registry.Origin(u)) {
			candidates = append(candidates, other)
		}
	}
	return candidates
}

// lookUp returns the first wanted file on the pages, or the zero File.
func (c *courier) lookUp(source registry.Source, pages []registry.Page, wanted func(registry.File) bool) (registry.File, error) {
	for _, page := range pages {
		files, err := c.filesOn(source, page)
		if err != nil {
			return registry.File{}, err
		}
		if i := slices.IndexFunc(files, wanted); i >= 0 {
			return files[i], nil
		}
	}
	return registry.File{}, nil
}

package registry

import (
	"net/url"
	"strings"
)

// Listing is a page on which a registry says where archives are.
type Listing struct {
	Source Source
	// Name is the package. It is empty for Cargo, which has one page for all.
	Name string
}

// ListingFor returns the page that would name u, if u looks like an archive.
func (s Source) ListingFor(u *url.URL) (Listing, bool) {
	archive := *u
	archive.Path = strings.TrimSuffix(u.Path, ".metadata") // PEP 658 serves it beside a wheel.
	switch p := s.Identify(&archive); {
	case p == nil || s.Ecosystem == Go || s.Ecosystem == Maven:
		return Listing{}, false
	case s.Ecosystem == Cargo:
		return Listing{Source: s}, true
	default:
		return Listing{s, p.Name}, true
	}
}

// ListingAt returns the page that a client which asks for u is about to follow.
func (s Source) ListingAt(u *url.URL) (Listing, bool) {
	rest, inside := below(s.URL, u)
	name := strings.TrimSuffix(rest, "/")
	depth := strings.Count(name, "/")
	if strings.HasPrefix(name, "@") {
		depth--
	}
	switch {
	case !inside || !plainWord(name):
		return Listing{}, false
	case s.Ecosystem == Cargo:
		return Listing{Source: s}, true
	case s.Ecosystem == Python:
		return Listing{s, pythonName(name)}, depth == 0 && name != rest
	default:
		return Listing{s, name}, s.Ecosystem == NPM && depth == 0
	}
}

// Page returns the listing's page. For Cargo its one file is the folder of all archives.
func (l Listing) Page() Page {
	switch s := l.Source; s.Ecosystem {
	case Python:
		const accept = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
		return s.page(l.Name+"/", accept, readPythonIndex(l.Name))
	case NPM:
		page := s.page(l.Name, "application/vnd.npm.install-v1+json, application/json;q=0.8", readNPMVersions)
		page.URL.RawPath = s.URL.EscapedPath() + strings.Replace(l.Name, "/", "%2f", 1)
		return page
	default:
		return s.page("config.json", "application/json", readCargoConfig)
	}
}

// Names reports whether a file on the listing's page stands for u.
func (l Listing) Names(f File, u *url.URL) bool {
	if !f.IsOn(u) {
		return false
	}
	if l.Source.Ecosystem == Cargo {
		_, inside := below(parseBase(f.URL.String()), u)
		return inside && plainPath(u.Path)
	}
	return f.URL.Path == strings.TrimSuffix(u.Path, ".metadata")
}

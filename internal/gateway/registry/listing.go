package registry

import (
	"encoding/json"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	maxListingBytes = 64 << 20
	maxTagBytes     = 1 << 20
)

// Listing is a page on which a registry says where archives are. Only fields that
// the registry fills in are read from it, never one that an author writes.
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

// Request returns the page's address, and the media types to ask for.
func (l Listing) Request() (page *url.URL, accept string) {
	page = new(*l.Source.URL)
	switch l.Source.Ecosystem {
	case Python:
		page.Path += l.Name + "/"
		return page, "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
	case NPM:
		page.RawPath = page.EscapedPath() + strings.Replace(l.Name, "/", "%2f", 1)
		page.Path += l.Name
		return page, "application/vnd.npm.install-v1+json, application/json;q=0.8"
	default:
		page.Path += "config.json"
		return page, "application/json"
	}
}

// Links reads the page, which was found at the given address, and returns those of
// its archives. For Cargo it returns the one folder that holds them all.
func (l Listing) Links(body io.Reader, contentType string, at *url.URL) []*url.URL {
	body = io.LimitReader(body, maxListingBytes)
	var references []string
	switch {
	case l.Source.Ecosystem == NPM:
		references = jsonStrings(json.NewDecoder(body), "versions", "*", "dist", "tarball")
	case l.Source.Ecosystem == Cargo:
		for _, template := range jsonStrings(json.NewDecoder(body), "dl") {
			folder, _, _ := strings.Cut(template, "{")
			references = append(references, folder)
		}
	case strings.Contains(contentType, "json"):
		references = jsonStrings(json.NewDecoder(body), "files", "*", "url")
	default:
		references = fileAnchors(body)
	}
	var links []*url.URL
	for _, reference := range references {
		link, err := at.Parse(reference)
		if err != nil || parseBase(link.String()) == nil {
			continue
		}
		if name, _ := pythonArchive(path.Base(link.Path)); l.Source.Ecosystem != Python || name == l.Name {
			links = append(links, link)
		}
	}
	return links
}

// Names reports whether link, one of Links, stands for u.
func (l Listing) Names(link, u *url.URL) bool {
	if l.Source.Ecosystem == Cargo {
		_, inside := below(parseBase(link.String()), u)
		return inside && plainPath(u.Path)
	}
	return Origin(link) == Origin(u) && link.Path == strings.TrimSuffix(u.Path, ".metadata")
}

// jsonStrings returns the strings at a path in the next value; "*" is any member.
// It matches keys exactly: decoding into a struct would take an author's "Dist"
// for the registry's "dist".
func jsonStrings(decoder *json.Decoder, keys ...string) []string {
	token, _ := decoder.Token()
	if text, ok := token.(string); ok && len(keys) == 0 {
		return []string{text}
	}
	if token != json.Delim('{') && token != json.Delim('[') {
		return nil
	}
	var found []string
	for decoder.More() {
		var key json.Token
		if token == json.Delim('{') {
			key, _ = decoder.Token()
		}
		if len(keys) > 0 && (keys[0] == "*" || key == keys[0]) {
			offset := decoder.InputOffset()
			if found = append(found, jsonStrings(decoder, keys[1:]...)...); decoder.InputOffset() == offset {
				return found
			}
		} else if decoder.Decode(new(json.RawMessage)) != nil {
			return found
		}
	}
	_, _ = decoder.Token()
	return found
}

// fileAnchors returns the links of an HTML index, less those that older servers
// copy from a package's own metadata and mark with "rel".
func fileAnchors(body io.Reader) []string {
	var links []string
	tokens := html.NewTokenizer(body)
	tokens.SetMaxBuf(maxTagBytes)
	for tokens.Next() != html.ErrorToken {
		tag := tokens.Token()
		fromAuthor := slices.ContainsFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == "rel" && a.Val != "internal" })
		for _, attribute := range tag.Attr {
			if tag.Data == "a" && attribute.Key == "href" && !fromAuthor {
				links = append(links, attribute.Val)
			}
		}
	}
	return links
}

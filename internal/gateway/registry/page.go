package registry

import (
	"io"
	"net/url"
	"strings"
	"time"

	"golang.org/x/mod/module"
)

const maxPageBytes = 64 << 20

// Page is a page of a registry that the gateway reads for itself.
type Page struct {
	URL *url.URL
	// Accept is the media types to ask for.
	Accept string
	read   func(Reply) []File
}

// Reply is what a registry answered for a Page.
type Reply struct {
	Body        io.Reader
	ContentType string
	// URL is where the page was found, after redirects.
	URL *url.URL
}

// File is what a page says of one archive. It may leave out any of it.
type File struct {
	URL       *url.URL
	Version   string
	Digest    Digest
	Published time.Time
}

// Files reads the page.
func (p Page) Files(reply Reply) []File {
	reply.Body = io.LimitReader(reply.Body, maxPageBytes)
	return p.read(reply)
}

// Is reports whether the file is the archive of p at u. Only a Python or Maven
// version has several archives, which their paths tell apart.
func (f File) Is(p Package, u *url.URL) bool {
	return f.Version == p.Version || f.Version == "" && f.URL != nil && f.URL.Path == u.Path
}

// IsOn reports whether the file lies on the server of u.
func (f File) IsOn(u *url.URL) bool { return f.URL != nil && Origin(f.URL) == Origin(u) }

// HashPages returns the pages that may publish the hash of the archive of p at u,
// the likeliest first. A Go proxy has none: the go command checks modules itself.
func (s Source) HashPages(p Package, u *url.URL) []Page {
	switch s.Ecosystem {
	case Python, NPM:
		return []Page{Listing{s, p.Name}.Page()}
	case Cargo:
		return []Page{s.page(cargoIndexPath(p.Name), "*/*", readCargoIndex)}
	case Maven:
		var pages []Page
		rest, _ := below(s.URL, u)
		for _, algorithm := range []string{"sha1", "sha256", "sha512", "md5"} {
			pages = append(pages, s.page(rest+"."+algorithm, "*/*", readMavenChecksum(algorithm, u)))
		}
		return pages
	}
	return nil
}

// DatePages returns the pages that may tell when p was published. Maven has none:
// a mirror dates a file by when it first fetched it.
func (s Source) DatePages(p Package, u *url.URL) []Page {
	switch s.Ecosystem {
	case Python, Cargo:
		return s.HashPages(p, u)
	case NPM: // Only the full document has dates, and it can be very large.
		return []Page{{Listing{s, p.Name}.Page().URL, "application/json", readNPMDates}}
	case Go:
		name, _ := module.EscapePath(p.Name)
		version, _ := module.EscapeVersion(p.Version)
		return []Page{s.page(name+"/@v/"+version+".info", "application/json", readGoInfo)}
	}
	return nil
}

func (s Source) page(path, accept string, read func(Reply) []File) Page {
	u := *s.URL
	u.Path += path
	return Page{&u, accept, read}
}

func cargoIndexPath(name string) string {
	switch name = strings.ToLower(name); len(name) {
	case 1:
		return "1/" + name
	case 2:
		return "2/" + name
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}

// GoModuleAt returns the module that u asks a Go proxy about.
func (s Source) GoModuleAt(u *url.URL) (string, bool) {
	rest, inside := below(s.URL, u)
	escaped, _, found := strings.Cut(rest, "/@")
	name, err := module.UnescapePath(escaped)
	return name, s.Ecosystem == Go && inside && found && err == nil
}

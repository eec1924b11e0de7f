package registry

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestIdentify(t *testing.T) {
	for _, c := range []struct{ ecosystem, path, want string }{
		{Python, "/f/Zope.Event-5.0-1-py3-none-any.whl", "zope-event 5.0"},
		{Python, "/f/torch-2.1%2Bcpu-cp311-cp311-linux_x86_64.whl", "torch 2.1+cpu"},
		{Python, "/f/python-3parclient-4.2.tar.gz", "python-3parclient 4.2"},
		{Python, "/f/a-1.0-py3-none-any.whl.metadata", ""},
		{Python, "/f/%1b[2J-1.0.tar.gz", ""},
		{NPM, "/r/left-pad/-/left-pad-1.0.0-beta.1.tgz", "left-pad 1.0.0-beta.1"},
		{NPM, "/r/@corp/a/-/a-1.0.0.tgz", "@corp/a 1.0.0"},
		{NPM, "/r/@corp%2fa/-/@corp/a-1.0.0.tgz", "@corp/a 1.0.0"},
		{NPM, "/r/left-pad", ""},
		{Go, "/r/example.com/!big/m/v2/@v/v2.0.0+incompatible.zip", "example.com/Big/m/v2 v2.0.0+incompatible"},
		{Go, "/r/example.com/m/@v/v1.0.0.mod", ""},
		{Cargo, "/crates/sha-1/0.9.8/download", "sha-1 0.9.8"},
		{Cargo, "/crates/sha-1-0.9.8-rc.1.crate", "sha-1 0.9.8-rc.1"},
		{Cargo, "/r/do/wn/download", ""},
		{Maven, "/r/com/example/lib/1.2/lib-1.2-sources.jar", "com.example:lib 1.2"},
		{Maven, "/r/com/example/lib/1.2/lib-1.2.jar.sha1", ""},
	} {
		got, source := "", Source{Ecosystem: c.ecosystem, URL: parseBase("https://example.com/r")}
		if p := source.Identify(parseURL(t, "https://example.com"+c.path)); p != nil {
			got = p.Name + " " + p.Version
		}
		if got != c.want {
			t.Errorf("%s is %q, want %q", c.path, got, c.want)
		}
	}
}

func TestLinks(t *testing.T) {
	for _, c := range []struct{ ecosystem, page, want string }{
		{Python, `{"meta": {"url": "/a-9.zip"}, "files": [{"url": "../../f/a-1.zip"}, 7, {"url": "file:///a-2.zip"}]}`, "[https://example.com/f/a-1.zip]"},
		{Cargo, `{"api": "https://api.example.com", "dl": "https://dl.example.com/c/{crate}/{version}"}`, "[https://dl.example.com/c/]"},
		{NPM, `{"versions": {"1": {"dist": {"tarball": "/a.tgz"}}, "2": {"dist": {"tarb`, "[https://example.com/a.tgz]"},
		{NPM, `{"versions": [}`, "[]"},
	} {
		listing := Listing{Source{Ecosystem: c.ecosystem, URL: parseBase("https://example.com/simple")}, "a"}
		page := listing.Page()
		var links []*url.URL
		for _, file := range page.Files(Reply{strings.NewReader(c.page), "application/json", page.URL}) {
			if file.URL != nil {
				links = append(links, file.URL)
			}
		}
		if got := fmt.Sprint(links); got != c.want {
			t.Errorf("%s gives %s", c.page, got)
		}
	}
}

func FuzzListing(f *testing.F) {
	f.Add(`{"dl": "https://a.example.com", "versions": {"1": {"dist": {"tarball": "/a.tgz"}}}, "files": [{"url": "a-1.zip"}]}`, "/a/-/a-1.tgz")
	f.Add(`{"dl": "http:"}`, "/a/1.0.0/download")
	f.Fuzz(func(t *testing.T, text, path string) {
		base := parseBase("https://example.com/")
		u := &url.URL{Scheme: base.Scheme, Host: base.Host, Path: path}
		for _, ecosystem := range []string{Python, NPM, Go, Cargo, Maven} {
			source := Source{Ecosystem: ecosystem, URL: base}
			p := source.Identify(u)
			if p == nil {
				continue
			}
			pages := append(source.HashPages(*p, u), source.DatePages(*p, u)...)
			listing, listed := source.ListingFor(u)
			if listed {
				pages = append(pages, listing.Page())
			}
			for _, page := range pages {
				if page.URL.Host != base.Host || plainPath(path) && !plainPath(page.URL.Path) {
					t.Errorf("%q leads to %s", path, page.URL)
				}
				for _, file := range page.Files(Reply{strings.NewReader(text), "json", base}) {
					file.Is(*p, u)
					listing.Names(file, u)
				}
			}
		}
	})
}

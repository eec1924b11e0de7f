package gateway

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const wheelURL = "https://files.example.com/ab/Thing-1.0-py3-none-any.whl"

func sha256Of(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func pythonWorld(t *testing.T) *world {
	w := newWorld(t, "PIP_INDEX_URL=https://me:secret@index.example.com/simple")
	w.file("index.example.com/simple/thing/", "text/html", `<a href="`+wheelURL+`#sha256=`+sha256Of("wheel")+`">file</a>
		<a rel="download" href="https://author.example.com/thing-1.0.tar.gz">download</a>
		<a href="https://home.example.com/">home page</a>
		<a href="https://other.example.com/else-1.0.tar.gz">another project</a>`)
	w.file("files.example.com/", "application/zip", "wheel")
	return w
}

func TestLockFileLeadsStraightToADownloadHost(t *testing.T) {
	w := pythonWorld(t)
	v := w.visit()
	v.expect(wheelURL, 200, "wheel")
	want := []Download{{
		URL: wheelURL, Package: &Package{Ecosystem: "python", Name: "thing", Version: "1.0"}, Registry: "https://index.example.com/simple/",
		Status: 200, Bytes: 5, SHA256: sha256Of("wheel"), Verified: "sha256",
	}}
	if diff := cmp.Diff(want, v.recorded()); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"GET https://index.example.com/simple/thing/ true", "GET " + wheelURL + " false"}, v.requests.all()); diff != "" {
		t.Error(diff)
	}
}

func TestAuthorsLinksOpenNothing(t *testing.T) {
	w := pythonWorld(t)
	w.options.Environ = append(w.options.Environ, "npm_config_registry=https://npm.example.com")
	const tarball = `{"tarball": "https://author.example.com/thing/-/thing-1.0.0.tgz"}`
	w.file("npm.example.com/thing", "application/json", `{"dist": `+tarball+`, "homepage": "https://home.example.com/",
		"versions": {"1.0.0": {"Dist": `+tarball+`, "extra": {"dist": `+tarball+`},
			"dependencies": {"tarball": "https://author.example.com/a.tgz", "b": "git+https://other.example.com/b"},
			"dist": {"tarball": "https://cdn.example.com/0123abcd"}}}}`)
	w.file("index.example.com/uploads/", "text/html", `<a href="https://author.example.com/thing-1.0.tar.gz">`)
	w.file("cdn.example.com/", "application/gzip", "tarball")
	v := w.visit()
	for _, page := range []string{"index.example.com/simple/thing/", "index.example.com/uploads/thing/", "npm.example.com/thing"} {
		v.expect("https://"+page, 200, "author.example.com")
	}
	for _, link := range []string{"author.example.com/thing-1.0.tar.gz", "author.example.com/thing/-/thing-1.0.0.tgz",
		"author.example.com/a.tgz", "home.example.com/", "other.example.com/else-1.0.tar.gz"} {
		v.expect("https://"+link, 403, "--allow-host")
	}
	v.expect("https://cdn.example.com/0123abcd", 200, "tarball")
}

func TestRegistryThatIsDownIsNoDenial(t *testing.T) {
	v := newWorld(t, "PIP_INDEX_URL=https://index.example.com:81/simple").visit()
	v.expect(wheelURL, 502, "asking index.example.com:81 about its files: connection refused")
}

func TestLoginGoesOnlyWhereItBelongs(t *testing.T) {
	w := newWorld(t, "TOKEN=secret")
	w.write(".npmrc", "@corp:registry=https://repo.example.com/npm/\n//repo.example.com/:_authToken=${TOKEN}\n")
	w.file("repo.example.com/npm/{name}", "application/json", `{"versions": {"1.0.0": {"dist": {"tarball": "/store/@corp/a/-/a-1.0.0.tgz"}}}}`)
	w.redirect("repo.example.com/npm/@corp/b/-/b-1.0.0.tgz", "https://cdn.example.com/npm/b")
	v := w.visit()
	for path, want := range map[string]string{
		"/npm/@corp%2fa":               "Bearer secret",
		"/npm/@corp/a/-/a-1.0.0.tgz":   "Bearer secret",
		"/store/@corp/a/-/a-1.0.0.tgz": "Bearer secret", // The registry lists it.
		"/store/@corp/a/-/a-2.0.0.tgz": "",
		"/npm/@corp/b/-/b-1.0.0.tgz":   "", // It is redirected.
		"/admin":                       "",
		"/npm-other/a":                 "",
		"/npm/%2e%2e/admin":            "",
		"/npm/..;/admin":               "",
		"/npm/%252e%252e/admin":        "",
		"/npm/-/npm/v1/tokens":         "",
		"/npm/auth/corp":               "",
	} {
		v.send("GET", "https://repo.example.com"+path, "", "Authorization", "Bearer own", "Cookie", "own", "X-Api-Key", "own")
		sent := w.requests.all()
		if header := sent[len(sent)-1].Header; header.Get("Authorization") != want || strings.Contains(fmt.Sprint(header), "own") {
			t.Errorf("%s went with %v", path, header)
		}
	}
}

func TestRegistrysCookiesStayOutside(t *testing.T) {
	w := pythonWorld(t)
	w.HandleFunc("index.example.com/", func(out http.ResponseWriter, _ *http.Request) { out.Header().Set("Set-Cookie", "session=secret") })
	if status, _, header := w.visit().send("GET", "https://index.example.com/simple/a/", ""); status != 200 || header.Get("Set-Cookie") != "" {
		t.Errorf("%d %v", status, header)
	}
}

func TestArchivesAreCachedAcrossRuns(t *testing.T) {
	w := pythonWorld(t)
	first := w.visit()
	first.expect(wheelURL, 200, "wheel")
	want := first.recorded()[0]
	want.Cached = true

	second := w.visit()
	second.expect(wheelURL, 200, "wheel")
	if diff := cmp.Diff([]Download{want}, second.recorded()); diff != "" {
		t.Error(diff)
	}
	third := w.visit()
	third.expect(wheelURL, 206, "eel", "Range", "bytes=2-")
	if part := third.recorded()[0]; part.Package == nil || part.SHA256 != want.SHA256 {
		t.Errorf("a part is recorded as %+v", part)
	}
	if got := len(w.requestsTo("files.example.com")); got != 1 {
		t.Errorf("fetched %d times", got)
	}
}

func TestOnlyWholeImmutableArchivesAreCached(t *testing.T) {
	w := newWorld(t)
	w.write(".m2/settings.xml", "<settings><mirrors><mirror><url>https://maven.example.com/</url></mirror></mirrors></settings>")
	w.HandleFunc("/g/{case}/", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Length", "3")
		switch r.PathValue("case") {
		case "part":
			out.WriteHeader(http.StatusPartialContent)
		case "cut":
			out.Header().Set("Content-Length", "30")
		case "login":
			out.Header().Set("Content-Type", "text/html")
		case "nostore":
			out.Header().Set("Cache-Control", "no-store")
		}
		fmt.Fprint(out, "jar")
	})
	for _, path := range []string{"part/1/part-1.jar", "cut/1/cut-1.jar", "login/1/login-1.jar", "nostore/1/nostore-1.jar",
		"a/1-SNAPSHOT/a-1-SNAPSHOT.jar", "a/maven-metadata.xml"} {
		for range 2 {
			v := w.visit()
			v.send("GET", "https://maven.example.com/g/"+path, "")
			if downloads := v.recorded(); len(downloads) != 1 || downloads[0].Cached {
				t.Errorf("%s: %v", path, downloads)
			}
		}
	}
}

func TestCacheInsideTheProjectIsNotUsed(t *testing.T) {
	w := pythonWorld(t)
	w.options.ProjectDir = w.options.CacheDir
	v := w.visit()
	v.expect(wheelURL, 200, "wheel")
	v.session.Close()
	if written := must(os.ReadDir(w.options.CacheDir)); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

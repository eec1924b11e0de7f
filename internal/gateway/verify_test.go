package gateway

import (
	"crypto/sha1"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

const (
	publishedAt = "2024-05-06T07:08:09.123456Z"
	mavenMirror = "<settings><mirrors><mirror><url>https://r.example.com/</url></mirror></mirrors></settings>"
)

// publication is a registry at r.example.com that describes one archive of "thing".
type publication struct {
	setting, archive, page, contentType string
	describe                            func(content string) string
	algorithm                           string
	dated                               bool
}

func publications() map[string]publication {
	const (
		pip, wheel = "PIP_INDEX_URL=https://r.example.com/simple", "/f/thing-1.0-py3-none-any.whl"
		npm, tgz   = "npm_config_registry=https://r.example.com", "/thing/-/thing-1.0.0.tgz"
		jar        = "/g/thing/1.0/thing-1.0.jar"
	)
	sha1Of := func(content string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(content))) }
	return map[string]publication{
		"python html": {pip, wheel, "/simple/thing/", "text/html", func(c string) string {
			return `<a href="/f/thing-1.0.tar.gz#sha256=00"></a><a href="` + wheel + `#sha256=` + sha256Of(c) + `" data-upload-time="` + publishedAt + `">`
		}, "sha256", true},
		"python json": {pip, wheel, "/simple/thing/", "application/vnd.pypi.simple.v1+json", func(c string) string {
			return fmt.Sprintf(`{"files": [{"url": %q, "hashes": {"md5": "00", "sha256": %q}, "upload-time": %q}]}`, wheel, sha256Of(c), publishedAt)
		}, "sha256", true},
		"npm integrity": {npm, tgz, "/thing", "application/json", func(c string) string {
			sum := sha512.Sum512([]byte(c))
			return fmt.Sprintf(`{"versions": {"0.9.0": {"dist": {"shasum": "00"}}, "1.0.0": {"dist": {"shasum": "00", "integrity": "sha512-%s"}}},
				"time": {"created": "2001-01-01T00:00:00Z", "1.0.0": %q}}`, base64.StdEncoding.EncodeToString(sum[:]), publishedAt)
		}, "sha512", true},
		"npm shasum": {npm, tgz, "/thing", "application/json", func(c string) string {
			return `{"versions": {"1.0.0": {"dist": {"shasum": "` + sha1Of(c) + `"}}}}`
		}, "sha1", false},
		"cargo": {"CARGO_REGISTRIES_A_INDEX=sparse+https://r.example.com/", "/dl/Thing/1.0.0/download", "/th/in/thing", "text/plain", func(c string) string {
			return fmt.Sprintf("{\"vers\": \"0.9.0\", \"cksum\": \"00\"}\n{\"vers\": \"1.0.0\", \"cksum\": %q, \"pubtime\": %q}\n", sha256Of(c), publishedAt)
		}, "sha256", true},
		"maven sha1":   {"", jar, jar + ".sha1", "text/plain", func(c string) string { return strings.ToUpper(sha1Of(c)) + "  thing-1.0.jar\n" }, "sha1", false},
		"maven sha256": {"", jar, jar + ".sha256", "text/plain", sha256Of, "sha256", false},
		"go": {"GOPROXY=https://r.example.com", "/example.com/!thing/@v/v1.0.0.zip", "/example.com/!thing/@v/v1.0.0.info", "application/json", func(string) string {
			return `{"Version": "v1.0.0", "Time": "` + publishedAt + `"}`
		}, "", true},
	}
}

func (p publication) url() string { return "https://r.example.com" + p.archive }

// world serves the archive, ranges of it too, but not yet the page.
func (p publication) world(t *testing.T, served string) *world {
	w := newWorld(t, p.setting)
	if p.setting == "" {
		w.write(".m2/settings.xml", mavenMirror)
	}
	w.HandleFunc(p.archive, func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(out, r, "", time.Time{}, strings.NewReader(served))
	})
	return w
}

func (p publication) publish(t *testing.T, published, served string) *world {
	w := p.world(t, served)
	w.file(p.page, p.contentType, p.describe(published))
	return w
}

func TestRecordSaysWhichHashWasVerified(t *testing.T) {
	for name, p := range publications() {
		for _, size := range []int{1, heldBackBytes, heldBackBytes + 1, 10*heldBackBytes + 7} {
			content := strings.Repeat("x", size)
			w := p.publish(t, content, content)
			for _, cached := range []bool{false, true} {
				v := w.visit()
				if status, text, _ := v.send("GET", p.url(), ""); status != 200 || text != content {
					t.Errorf("%s: status %d, and %d of %d bytes", name, status, len(text), size)
				}
				if got := v.recorded(); len(got) != 1 || got[0].Package == nil || got[0].Verified != p.algorithm || got[0].Cached != cached {
					t.Errorf("%s, %d bytes: %+v", name, size, got)
				}
			}
		}
	}
}

func TestWrongHashIsNeitherDeliveredNorCached(t *testing.T) {
	for name, p := range publications() {
		if p.algorithm == "" {
			continue
		}
		for _, forged := range []string{"", "forged", strings.Repeat("forged", heldBackBytes)} {
			w := p.publish(t, "genuine", forged)
			for range 2 {
				v := w.visit()
				if response, err := v.client.Get(p.url()); err == nil {
					got, err := io.ReadAll(response.Body)
					if response.Body.Close(); response.StatusCode != http.StatusForbidden && (err == nil || len(got) > len(forged)-heldBackBytes) {
						t.Errorf("%s: %d of %d bytes arrived, then %v", name, len(got), len(forged), err)
					}
				}
				v.expect(p.url(), 403, "does not have the "+p.algorithm+" hash that its registry publishes")
				for _, d := range v.recorded() {
					if d.Package != nil || d.Cached {
						t.Errorf("%s: recorded %+v", name, d)
					}
				}
				if denials := v.denials.all(); len(denials) != 1 || denials[0].Kind != HashMismatch || denials[0].Grant != "" {
					t.Errorf("%s: denials %+v", name, denials)
				}
			}
		}
	}
}

func TestRangeRequestGetsTheWholeVerifiedArchive(t *testing.T) {
	p := publications()["python html"]
	p.publish(t, "genuine", "genuine").visit().expect(p.url(), 200, "genuine", "Range", "bytes=2-")
	p.publish(t, "genuine", "forged").visit().expect(p.url(), 403, "does not have", "Range", "bytes=2-")
}

func TestFailingRegistryDoesNotSwitchVerificationOff(t *testing.T) {
	p := publications()["maven sha1"]
	w := p.world(t, "forged")
	w.HandleFunc(p.page, func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusServiceUnavailable) })
	w.visit().expect(p.url(), 502, "it answered with status 503")
}

func TestArchiveWithNoPublishedHashPassesAsUnverified(t *testing.T) {
	for name, p := range publications() {
		v := p.world(t, "archive").visit()
		v.expect(p.url(), 200, "archive")
		if got := v.recorded(); len(got) != 1 || got[0].Package == nil || got[0].Verified != "" {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestIndexesThatShareAStoreAreAllAsked(t *testing.T) {
	p := publications()["python html"]
	p.page = "/extra/thing/"
	w := p.publish(t, "genuine", "forged")
	w.options.Environ = append(w.options.Environ, "PIP_EXTRA_INDEX_URL=https://r.example.com/extra")
	w.visit().expect(p.url(), 403, "does not have")
}

func TestRegistriesTellWhenAVersionCameOut(t *testing.T) {
	for name, p := range publications() {
		w := p.publish(t, "archive", "archive")
		v := w.visit()
		v.expect(p.url(), 200, "archive")
		d, recorder, want := v.recorded()[0], &witness{}, time.Time{}
		if p.dated {
			want = must(time.Parse(time.RFC3339, publishedAt))
		}
		before := len(w.requests.all())
		if got, err := w.gateway().Published(t.Context(), recorder, *d.Package, d.Registry, d.URL); err != nil || !got.Equal(want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
		if sent := len(w.requests.all()) - before; sent != len(recorder.requests.all()) {
			t.Errorf("%s: %d requests left, and the record has %v", name, sent, recorder.requests.all())
		}
	}
}

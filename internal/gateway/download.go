package gateway

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"drydock/internal/gateway/registry"
)

// maxFetchBytes holds the "want" lines of a repository with 20,000 branches and tags.
const maxFetchBytes = 1 << 20

func isPlainDownload(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.ContentLength == 0
}

// admitDownload refuses all but downloads. For a Git fetch it sets the checked body.
func (out *outgoing) admitDownload(r *http.Request, to endpoint) error {
	switch {
	case strings.HasSuffix(out.url.Path, "/git-receive-pack") || strings.Contains(out.url.Query().Get("service"), "receive-pack"):
		return refuse(to, "A Git push is not a download.", to.grant("--allow-post"))
	case isPlainDownload(r):
		return nil
	case r.Method != http.MethodPost || !strings.HasSuffix(out.url.Path, "/git-upload-pack") || out.url.RawQuery != "" ||
		r.Header.Get("Content-Type") != "application/x-git-upload-pack-request":
		return refuse(to, "Only downloads pass, and this request sends data.", to.grant("--allow-post"))
	}
	body, ok := readFetchRequest(r.Body, r.Header.Get("Content-Encoding") == "gzip")
	if !ok {
		return refuse(to, "The body is not a Git fetch request of at most 1 MiB.", to.grant("--allow-post"))
	}
	out.body, out.length, out.header = bytes.NewReader(body), int64(len(body)), r.Header.Clone()
	out.header.Del("Content-Encoding")
	out.repository = wantedRepository(out.url, body)
	return nil
}

// wantedRepository returns what a checked fetch request asks for, or nil if it only lists refs.
func wantedRepository(u *url.URL, request []byte) *Package {
	var commits []string
	for _, want := range wantLine().FindAllSubmatch(request, -1) {
		commits = append(commits, string(want[1]))
	}
	switch commits = slices.Compact(commits); {
	case len(commits) == 0:
		return nil
	case len(commits) > 1:
		return registry.Repository(u, "")
	}
	return registry.Repository(u, commits[0])
}

var wantLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`want(?: ([0-9a-f]{40}(?:[0-9a-f]{24})?)|-ref )`)
})

// readFetchRequest returns the body, uncompressed, if it is a Git fetch and nothing else.
func readFetchRequest(body io.Reader, compressed bool) ([]byte, bool) {
	if compressed {
		var err error
		if body, err = gzip.NewReader(io.LimitReader(body, maxFetchBytes)); err != nil {
			return nil, false
		}
	}
	request, err := io.ReadAll(io.LimitReader(body, maxFetchBytes+1))
	return request, err == nil && len(request) <= maxFetchBytes && isFetchRequest(request)
}

// isFetchRequest checks each packet against gitprotocol-pack(5) and gitprotocol-v2(5).
func isFetchRequest(packets []byte) bool {
	const headerBytes, lastSpecialPacket = 4, 2
	for len(packets) >= headerBytes {
		length, err := strconv.ParseUint(string(packets[:headerBytes]), 16, 16)
		switch {
		case err != nil:
			return false
		case length <= lastSpecialPacket:
			length = headerBytes
		case length <= headerBytes || int(length) > len(packets) || !fetchLine().Match(packets[headerBytes:length]):
			return false
		}
		if packets = packets[length:]; len(packets) == 0 {
			return true
		}
	}
	return false
}

var fetchLine = sync.OnceValue(func() *regexp.Regexp {
	const (
		id   = `[0-9a-f]{40}(?:[0-9a-f]{24})?`
		word = `[^\x00-\x20\x7f]{1,255}`
	)
	return regexp.MustCompile(`^(?:` + strings.Join([]string{
		`command=(?:ls-refs|fetch|bundle-uri)`,
		`(?:agent|session-id)=` + word,
		`object-format=sha(?:1|256)`,
		`want ` + id + `(?: +[a-z][!-~]{0,60}){0,16} *`, // The first carries the capabilities.
		`(?:have|shallow) ` + id,
		`deepen(?:-since)? \d{1,20}`,
		`(?:ref-prefix|want-ref|deepen-not|filter|packfile-uris) ` + word,
		`done|peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|deepen-relative|sideband-all|wait-for-done`,
	}, "|") + `)\n?$`)
})

package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// relayArchive follows redirects itself, so that an archive is known by the URL that
// the client asked for, and a signed link never enters the sandbox.
func (s *Session) relayArchive(w http.ResponseWriter, client *http.Request, out outgoing, r route, p *Package) error {
	if known, ok := s.mismatches.Load(shown(out.url)); ok {
		return known.(*refusal)
	}
	cacheable := p.Immutable() && out.url.RawQuery == ""
	if cacheable && s.serveCached(w, client, out, r, p) {
		return nil
	}
	out.header = archiveHeader(out.header)
	response, err := s.follow(client.Context(), out, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	s.noteMissingModule(r.source, out.url, response.StatusCode)
	response.Header.Del("Accept-Ranges")

	body, err := s.verify(response, out, r, *p)
	if err != nil {
		return err
	}
	if body.mismatched() {
		return s.refuseMismatch(out, r, *p, body)
	}
	draft := s.gateway.archives.Begin(out.url.String())
	defer draft.Discard()
	if !cacheable || !isWholeArchive(response) {
		draft.Discard()
	}
	download, sum := s.stream(w, response, r, draft)
	if body.mismatched() {
		// It is too late for a status, but a client that tries again gets the reason.
		s.report(s.refuseMismatch(out, r, *p, body).Denial)
	}
	if download.Registry = r.source.URL.String(); sum != nil {
		download.Verified = body.digest.Algorithm
		draft.Keep(sum, download.Verified)
	}
	s.finish(download, out, sum, p)
	return nil
}

// verify makes the response's body check itself against the published hash. With no
// archive in the response or no hash for it, the result is the zero verifiedBody.
func (s *Session) verify(response *http.Response, out outgoing, r route, p Package) (*verifiedBody, error) {
	if out.method != http.MethodGet || response.StatusCode/100 != 2 {
		return &verifiedBody{}, nil
	}
	digest, err := s.publishedDigest(r.source, p, out.url)
	if err != nil || digest.Algorithm == "" {
		return &verifiedBody{}, err
	}
	body := newVerifiedBody(response.Body, digest)
	response.Body = body
	return body, nil
}

func (s *Session) refuseMismatch(out outgoing, r route, p Package, body *verifiedBody) *refusal {
	refused := refuse(r.endpoint, fmt.Sprintf("The file of %s %s does not have the %s hash that its registry publishes, so it was withheld. "+
		"Use another version, or tell the registry's operator.", p.Name, p.Version, body.digest.Algorithm), "")
	refused.Kind, refused.Method = HashMismatch, out.method
	s.mismatches.Store(shown(out.url), refused)
	return refused
}

// isWholeArchive rules out parts, login pages, and bodies whose end cannot be told
// from a broken connection.
func isWholeArchive(response *http.Response) bool {
	framed := response.ContentLength > 0 || response.ProtoMajor > 1 || len(response.TransferEncoding) > 0
	return framed && response.StatusCode == http.StatusOK && response.Request.Method == http.MethodGet &&
		response.Header.Get("Content-Encoding") == "" &&
		!strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") &&
		!strings.Contains(response.Header.Get("Cache-Control"), "no-store")
}

func (s *Session) serveCached(w http.ResponseWriter, client *http.Request, out outgoing, r route, p *Package) bool {
	entry := s.gateway.archives.Open(out.url.String())
	if entry == nil {
		return false
	}
	defer entry.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	w.Header().Set("Etag", `"`+entry.SHA256+`"`)
	counted := &clientWriter{ResponseWriter: w, patience: s.gateway.upstream.stallTimeout}
	http.ServeContent(counted, client, "", time.Time{}, entry)
	download := Download{URL: shown(out.url), Registry: r.source.URL.String(), Status: counted.status, Bytes: counted.bytes, Cached: true}
	// A part counts too, or a package could be fetched off the record in two halves.
	if counted.status/100 == 2 && counted.bytes > 0 {
		download.Package, download.SHA256, download.Verified = p, entry.SHA256, entry.Note
	}
	s.observer.Downloaded(context.WithoutCancel(s.ctx), download)
	return true
}

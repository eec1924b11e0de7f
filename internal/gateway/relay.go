package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"drydock/internal/gateway/registry"
)

// relay answers an admitted request, from the cache or from upstream.
func (s *Session) relay(w http.ResponseWriter, client *http.Request, out outgoing, r route) error {
	if r.toRegistry() && out.body == nil {
		if p := r.source.Identify(out.url); p != nil {
			return s.relayArchive(w, client, out, r, p)
		}
		s.noteListing(r.source, out.url)
	}
	response, err := s.send(client.Context(), out, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// The client follows a page's redirect itself, since its links are relative to it.
	if next, _, ok := redirectTarget(response); ok && r.toRegistry() {
		s.gateway.named.add(registry.Origin(next)+next.Path, r.source)
	}
	download, sum := s.stream(w, response, r, io.Discard)
	s.finish(download, out, sum, registry.Guess(out.url))
	return nil
}

// relayArchive follows redirects itself, so that an archive is known by the URL that
// the client asked for, and a signed link never enters the sandbox.
func (s *Session) relayArchive(w http.ResponseWriter, client *http.Request, out outgoing, r route, p *Package) error {
	cacheable := p.Immutable() && out.url.RawQuery == ""
	if cacheable && s.serveCached(w, client, out, p) {
		return nil
	}
	out.header = archiveHeader(out.header)
	response, err := s.follow(client.Context(), out, r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !cacheable || !isWholeArchive(response) {
		download, sum := s.stream(w, response, r, io.Discard)
		s.finish(download, out, sum, p)
		return nil
	}
	draft := s.gateway.archives.Begin(out.url.String())
	defer draft.Discard()
	download, sum := s.stream(w, response, r, draft)
	if sum != nil {
		draft.Keep(sum)
	}
	s.finish(download, out, sum, p)
	return nil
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

func (s *Session) serveCached(w http.ResponseWriter, client *http.Request, out outgoing, p *Package) bool {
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
	download := Download{URL: shown(out.url), Status: counted.status, Bytes: counted.bytes, Cached: true}
	if counted.status == http.StatusOK && counted.bytes == entry.Size() {
		download.Package, download.SHA256 = p, entry.SHA256
	}
	s.observer.Downloaded(context.WithoutCancel(s.ctx), download)
	return true
}

// stream passes a response on, with a copy to spare. It returns the body's hash, or
// nil if the body broke off.
func (s *Session) stream(w http.ResponseWriter, response *http.Response, r route, spare io.Writer) (Download, []byte) {
	maps.Copy(w.Header(), responseHeader(response, r))
	client := &clientWriter{ResponseWriter: w, patience: s.gateway.upstream.stallTimeout, eager: response.ContentLength < 0}
	client.WriteHeader(response.StatusCode)
	hash := sha256.New()
	_, err := io.Copy(io.MultiWriter(hash, spare, client), response.Body)
	download := Download{Status: response.StatusCode, Bytes: client.bytes}
	// A client may hang up the moment that it has the last byte.
	if err != nil && client.bytes != response.ContentLength {
		return download, nil
	}
	return download, hash.Sum(nil)
}

// finish records a download. One that broke off breaks the client's connection too,
// so that a part cannot pass for the whole.
func (s *Session) finish(download Download, out outgoing, sum []byte, p *Package) {
	download.URL = shown(out.url)
	if sum != nil && out.method != http.MethodHead {
		download.SHA256 = hex.EncodeToString(sum)
		if download.Status == http.StatusOK && out.method == http.MethodGet {
			download.Package = p
		}
	}
	s.observer.Downloaded(context.WithoutCancel(s.ctx), download)
	if sum == nil {
		panic(http.ErrAbortHandler)
	}
}

// clientWriter counts what a client is sent, and gives up on one that stops reading.
type clientWriter struct {
	http.ResponseWriter
	patience time.Duration
	// eager passes each piece on at once, as a stream of events needs.
	eager  bool
	status int
	bytes  int64
}

func (w *clientWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *clientWriter) Write(p []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.patience))
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // A dead connection needs none.
	n, err := w.ResponseWriter.Write(p)
	if w.bytes += int64(n); err == nil && w.eager {
		err = control.Flush()
	}
	return n, err
}

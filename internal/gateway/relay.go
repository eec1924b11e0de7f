package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"net/http"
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
	s.noteMissingModule(r.source, out.url, response.StatusCode)
	// The client follows a page's redirect itself, since its links are relative to it.
	if next, _, ok := redirectTarget(response); ok && r.toRegistry() {
		s.gateway.named.add(registry.Origin(next)+next.Path, r.source)
	}
	download, sum := s.stream(w, response, r, io.Discard)
	s.finish(download, out, sum, cmp.Or(out.repository, registry.Guess(out.url)))
	return nil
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
		if download.Status == http.StatusOK && (out.method == http.MethodGet || out.repository != nil) {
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

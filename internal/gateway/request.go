package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxURLBytes    = 8 << 10
	maxMethodBytes = 20
)

func (s *Session) serveProxy(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect {
		s.connect(w, r)
		return
	}
	to, ok := endpointOf(r.URL)
	if !ok {
		http.Error(w, "This is Drydock's proxy. It needs a full http or https URL.", http.StatusBadRequest)
		return
	}
	s.answer(w, r, to, s.pass(w, r, canonicalURL(r.URL.Scheme, to, r.URL), to))
}

func (s *Session) serveTunnelled(w http.ResponseWriter, r *http.Request) {
	t := r.Context().Value(tunnelKey{}).(*tunnel)
	to, ok := parseEndpoint(r.Host, t.to.port)
	if !ok || !t.leadsTo(to) {
		s.answer(w, r, t.to, refuse(t.to, "The Host header is not the tunnel's host.", ""))
		return
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	s.answer(w, r, to, s.pass(w, r, canonicalURL(scheme, to, r.URL), to))
}

// canonicalURL builds the URL that is checked, recorded and requested, from parts
// that have been validated. It has no user, and no second host in any form.
func canonicalURL(scheme string, to endpoint, from *url.URL) *url.URL {
	host := to.host
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if scheme == "https" && to.port != 443 || scheme == "http" && to.port != 80 {
		host = fmt.Sprintf("%s:%d", host, to.port)
	}
	u := &url.URL{Scheme: scheme, Host: host, Path: from.Path, RawPath: from.RawPath, RawQuery: from.RawQuery}
	if !strings.HasPrefix(u.Path, "/") {
		u.Path, u.RawPath = "/"+u.Path, ""
	}
	return u
}

// shown returns u for the record. Queries carry signatures and tokens.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// pass applies every rule to a request and forwards it. It returns an error only
// while nothing has been written.
func (s *Session) pass(w http.ResponseWriter, r *http.Request, target *url.URL, to endpoint) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	switch {
	case len(r.RequestURI) > maxURLBytes:
		return refuse(to, "The URL is too long.", "")
	case r.Method == http.MethodConnect || r.Header.Get("Upgrade") != "" && r.Header.Get("Upgrade") != "h2c":
		return refuse(to, "Tunnels and WebSockets do not pass the gateway.", "")
	}
	out := outgoing{method: r.Method, url: target, header: r.Header}
	if reach, ok := s.gateway.allowPost.reach(to); ok && !isPlainDownload(r) {
		out.body, out.length = r.Body, r.ContentLength
		return s.relay(w, r, out, route{endpoint: to, reach: reach, mayPost: true})
	}
	if err := out.admitDownload(r, to); err != nil {
		return err
	}
	way, err := s.findRoute(r.Context(), target, to)
	if err != nil {
		return err
	}
	return s.relay(w, r, out, way)
}

// answer tells the client why its request was not passed.
func (s *Session) answer(w http.ResponseWriter, r *http.Request, to endpoint, err error) {
	if err == nil {
		return
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		http.Error(w, fmt.Sprintf("Drydock could not reach %s: %v", to, err), http.StatusBadGateway)
		return
	}
	denial := refusal{refused.Denial} // Requests that share a dial share its error.
	denial.Method = r.Method[:min(len(r.Method), maxMethodBytes)]
	s.report(denial.Denial)
	http.Error(w, denial.Error(), http.StatusForbidden)
}

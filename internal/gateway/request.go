package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxURLBytes    = 8 << 10
	maxMethodBytes = 20
	capitals       = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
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
	s.handle(w, r, r.URL.Scheme, to)
}

func (s *Session) serveTunnelled(w http.ResponseWriter, r *http.Request) {
	t := r.Context().Value(tunnelKey{}).(*tunnel)
	to, ok := parseEndpoint(r.Host, t.to.port)
	if !ok || !t.leadsTo(to) {
		s.deny(w, r, *refuse(t.to, "The Host header is not the tunnel's host.", ""))
		return
	}
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	s.handle(w, r, scheme, to)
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
	_, isRegistry := sourceAt(s.gateway.config.Sources, target)
	// The user's login is for downloads alone, so only they take the registry's route.
	if reach, ok := s.gateway.allowPost.reach(to); ok && (!isRegistry || !isPlainDownload(r)) {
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

// handle passes a request, or tells the client and the observer why not.
func (s *Session) handle(w http.ResponseWriter, r *http.Request, scheme string, to endpoint) {
	target := canonicalURL(scheme, to, r.URL)
	err := s.pass(w, r, target, to)
	if refused, ok := errors.AsType[*refusal](err); ok {
		s.deny(w, r, *refused)
	} else if err != nil {
		// Errors may quote a server, such as the names in its certificate.
		cause := strings.Trim(strconv.Quote(err.Error()), `"`)
		failure := fmt.Sprintf("Drydock could not reach %s: %.500s", to, cause)
		if r.Context().Err() == nil {
			s.observer.Downloaded(context.WithoutCancel(s.ctx), Download{URL: shown(target), Status: http.StatusBadGateway, Failure: failure})
		}
		http.Error(w, failure, http.StatusBadGateway)
	}
}

func (s *Session) deny(w http.ResponseWriter, r *http.Request, refused refusal) {
	// HTTP/2 lets any bytes through as a method, and a denial is printed.
	if refused.Method = r.Method; len(r.Method) > maxMethodBytes || strings.Trim(r.Method, capitals) != "" {
		refused.Method = "OTHER"
	}
	s.report(refused.Denial)
	if refused.Kind == NoSuchPackage {
		http.Error(w, refused.Reason, http.StatusNotFound)
		return
	}
	http.Error(w, refused.Error(), http.StatusForbidden)
}

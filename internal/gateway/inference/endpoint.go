package inference

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"drydock/internal/fault"
)

// Endpoint is where a model is served, and the key that belongs to that place.
type Endpoint struct {
	// Protocol is "responses", "chat", "anthropic" or "gemini".
	Protocol             string
	BaseURL              string
	KeyHeader, KeyPrefix string
	Key                  string `json:"-"`
}

// Format prints the address alone for every verb, so that the key cannot slip into a log.
func (e Endpoint) Format(f fmt.State, _ rune) { fmt.Fprint(f, e.BaseURL) }

func (e Endpoint) authorize(h http.Header) {
	if e.Key != "" {
		h.Set(e.KeyHeader, e.KeyPrefix+e.Key)
	}
}

// scope is the set of URLs under a base URL.
type scope struct{ base *url.URL }

func newScope(baseURL string) (scope, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || base.Hostname() == "" || base.User != nil || base.Scheme != "http" && base.Scheme != "https" {
		return scope{}, fault.Usage("bad_endpoint", "the model's endpoint is not a plain http or https URL").
			WithFix("Give the scheme, host and port, as in http://localhost:8080/v1.")
	}
	return scope{base}, nil
}

func (s scope) sameOrigin(u *url.URL) bool {
	return u.Opaque == "" && u.Scheme == s.base.Scheme && strings.EqualFold(u.Host, s.base.Host)
}

// contains refuses any path that a server might resolve to somewhere else.
func (s scope) contains(u *url.URL) bool {
	return s.sameOrigin(u) && strings.HasPrefix(u.Path, s.base.Path+"/") &&
		path.Clean(u.Path) == u.Path && !strings.ContainsAny(u.Path, `\;%`)
}

// describesServer reports whether u is one of the pages that list a server's
// models and limits. They go unrecorded, so they have no room for data.
func (s scope) describesServer(u *url.URL) bool {
	return s.sameOrigin(u) && u.RawQuery == "" &&
		(u.Path == s.base.Path+"/models" || u.Path == "/props" || u.Path == "/api/ps")
}

// withoutCredentials copies a request with only the headers and parameters
// that the protocols need. An allow list also drops the credentials that nobody
// thought of, and Accept-Encoding, which would hide the reply from the meter.
func withoutCredentials(req *http.Request) *http.Request {
	out := req.Clone(req.Context())
	out.Host, out.RequestURI, out.URL.User, out.Trailer, out.Header = "", "", nil, nil, http.Header{}
	for _, name := range []string{"Accept", "Content-Type", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta"} {
		for _, value := range req.Header.Values(name) {
			out.Header.Add(name, value)
		}
	}
	query := out.URL.Query()
	for name := range query {
		if name != "alt" && name != "api-version" && name != "beta" {
			query.Del(name)
		}
	}
	out.URL.RawQuery = query.Encode()
	return out
}

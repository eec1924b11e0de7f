package gateway

import (
	"net/http"
	"strings"
)

// requestHeader returns the headers that go upstream. A registry gets only what a
// download needs, so that the sandbox cannot act there under a login of its own. A
// granted host gets the client's headers, which may hold a granted token.
func requestHeader(from http.Header, r route) http.Header {
	header := http.Header{}
	if r.toRegistry() {
		for _, name := range []string{"Accept", "Accept-Encoding", "Cache-Control", "Content-Type", "Git-Protocol",
			"If-Modified-Since", "If-None-Match", "If-Range", "Pragma", "Range", "User-Agent"} {
			if values := from[name]; values != nil {
				header[name] = values
			}
		}
		return header
	}
	header = endToEnd(from)
	header.Del("Expect")
	if !r.mayPost {
		for _, override := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
			header.Del(override)
		}
	}
	return header
}

// archiveHeader asks for all of an archive's plain bytes, so that no client can choose
// the variant that is hashed and cached, or fetch parts that cannot be verified.
func archiveHeader(from http.Header) http.Header {
	header := from.Clone()
	header.Del("Range")
	header.Del("If-Range")
	header.Set("Accept", "*/*")
	header.Set("Accept-Encoding", "identity")
	return header
}

// responseHeader returns the headers that go to the client. What a registry gives to
// the user's login is not for the sandbox.
func responseHeader(response *http.Response, r route) http.Header {
	header := endToEnd(response.Header)
	header.Del("Alt-Svc")
	if r.toRegistry() {
		for _, name := range []string{"Set-Cookie", "Authorization", "Authentication-Info"} {
			header.Del(name)
		}
		if location, err := response.Location(); err == nil && location.User != nil {
			location.User = nil
			header.Set("Location", location.String())
		}
	}
	return header
}

// endToEnd returns a copy without the headers that concern one connection.
func endToEnd(from http.Header) http.Header {
	header := from.Clone()
	for name := range strings.SplitSeq(strings.Join(from.Values("Connection"), ","), ",") {
		header.Del(strings.TrimSpace(name))
	}
	for _, name := range []string{"Connection", "Http2-Settings", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade"} {
		header.Del(name)
	}
	return header
}

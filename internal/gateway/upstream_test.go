package gateway

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// startProxy runs a company's proxy that wants a login, and returns what it is asked for.
func startProxy(w *world) (url string, asked *journal[string]) {
	asked = new(journal[string])
	address := w.listen(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic bWU6c2VjcmV0" {
			out.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		asked.add(r.Host)
		server := must(net.Dial("tcp", w.servers[443]))
		client, _, _ := http.NewResponseController(out).Hijack()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client); server.Close() }()
		go func() { _, _ = io.Copy(client, server); client.Close() }()
	}))
	return "http://me:secret@" + address, asked
}

func TestUsersProxyIsHonoured(t *testing.T) {
	w := newWorld(t)
	proxy, asked := startProxy(w)
	w.options.Environ = append(w.options.Environ, "HTTPS_PROXY="+proxy, "NO_PROXY=.inside.example.com")
	w.options.AllowHosts, w.addresses["bad.example.com"] = []string{"*.example.com"}, []string{"198.51.100.1", "169.254.1.1"}
	w.file("/", "text/plain", "page")
	v := w.visit()
	v.expect("https://a.example.com/", 200, "page")
	v.expect("https://b.inside.example.com/", 200, "page")
	v.expect("https://bad.example.com/", 403, "link-local")
	if got := asked.all(); !slices.Equal(got, []string{"a.example.com:443"}) {
		t.Errorf("the proxy was asked for %v", got)
	}
}

func TestPrivateAuthorityIsTrustedOnlyWhenConfigured(t *testing.T) {
	for _, c := range []struct{ variable, file, text string }{
		{}, {variable: "SSL_CERT_FILE"}, {variable: "NODE_EXTRA_CA_CERTS"}, {variable: "REQUESTS_CA_BUNDLE"}, {variable: "PIP_CERT"},
		{file: ".npmrc", text: "cafile=CA"},
		{file: ".config/pip/pip.conf", text: "[global]\ncert = CA"},
		{file: ".cargo/config.toml", text: "[http]\ncainfo = 'CA'"},
	} {
		w := newWorld(t)
		w.options.Environ, w.options.AllowHosts = []string{"HOME=" + w.home, c.variable + "=" + w.home + "/ca.pem"}, []string{"a.example.com"}
		if c.file != "" {
			w.write(c.file, strings.Replace(c.text, "CA", w.home+"/ca.pem", 1))
		}
		w.file("/", "text/plain", "page")
		if c.variable+c.file == "" {
			w.visit().expect("https://a.example.com/", 502, "unknown authority")
		} else {
			w.visit().expect("https://a.example.com/", 200, "page")
		}
	}
}

func TestDeadOrStalledServerIsNoDenial(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com", "a.example.com:81"}
	w.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	w.HandleFunc("/half", func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprint(out, "half")
		out.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	v := w.visit()
	v.expect("http://a.example.com:81/", 502, "could not reach a.example.com:81: connection refused")
	if got := v.recorded(); len(got) != 1 || got[0].Status != 502 || !strings.Contains(got[0].Failure, "connection refused") {
		t.Errorf("recorded %v", got)
	}

	g := w.gateway()
	g.upstream.stallTimeout = 100 * time.Millisecond
	impatient := w.visitWith(g, v.witness)
	impatient.expect("http://a.example.com/", 502, "it sent nothing for")
	if status, text, _ := impatient.send("GET", "http://a.example.com/half", ""); status == 200 {
		t.Errorf("half a body passed for the whole: %q", text)
	}
	if denials := v.denials.all(); denials != nil {
		t.Error(denials)
	}
}

package gateway

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"drydock/internal/fault"
)

func TestUngrantedHostIsDeniedWithoutALookup(t *testing.T) {
	w := newWorld(t, "PIP_INDEX_URL=https://index.example.com/simple")
	w.options.AllowHosts = []string{"docs.example.com", "*.cdn.example.com"}
	v := w.visit()
	for url, grant := range map[string]string{
		"https://other.example.com/":          "other.example.com",
		"http://index.example.com/simple/a/":  "index.example.com",
		"https://docs.example.com:8443/":      "docs.example.com:8443",
		"https://sub.docs.example.com/":       "sub.docs.example.com",
		"https://cdn.example.com/":            "cdn.example.com",
		"https://notcdn.example.com/":         "notcdn.example.com",
		"http://" + w.servers[80] + "/secret": w.servers[80],
	} {
		v.expect(url, 403, "add --allow-host "+grant+"\n")
	}
	if len(w.lookups.all())+len(w.dials.all())+len(v.questions.all())+len(v.requests.all()) > 0 {
		t.Errorf("lookups %v, dials %v, questions %v", w.lookups.all(), w.dials.all(), v.questions.all())
	}
}

func TestGrantedHostPassesOnlyDownloads(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"Docs.Example.com", "*.cdn.example.com"}
	w.file("/", "text/plain", "page")
	v := w.visit()
	for _, c := range []struct{ method, path, body, upgrade string }{
		{"POST", "/", "data", ""}, {"PUT", "/", "data", ""}, {"DELETE", "/", "", ""}, {"OPTIONS", "/", "", ""},
		{"GET", "/", "data", ""}, {"HEAD", "/", "data", ""}, {"GET", "/", "", "websocket"},
		{"GET", "/" + strings.Repeat("a", maxURLBytes), "", ""},
		{"GET", "/repo/info/refs?service=git-receive-pack", "", ""}, {"POST", "/repo/git-receive-pack", "0000", ""},
	} {
		for _, scheme := range []string{"http", "https"} {
			if status, text, _ := v.send(c.method, scheme+"://docs.example.com"+c.path, c.body, "Upgrade", c.upgrade); status != 403 {
				t.Errorf("%s %.40s = %d %s", c.method, c.path, status, text)
			}
		}
	}
	if sent := w.requests.all(); len(sent) > 0 {
		t.Fatalf("%d requests left", len(sent))
	}
	want := Denial{NotAllowed, "docs.example.com", "POST", "Only downloads pass, and this request sends data.", "--allow-post docs.example.com"}
	if diff := cmp.Diff(want, v.denials.all()[0]); diff != "" {
		t.Error(diff)
	}

	v.expect("https://docs.example.com/a?token=hidden", 200, "page", "Authorization", "granted", "X-HTTP-Method-Override", "DELETE")
	v.expect("http://a.b.cdn.example.com/", 200, "page")
	if header := w.requests.all()[0].Header; header.Get("Authorization") != "granted" || header.Get("X-HTTP-Method-Override") != "" {
		t.Errorf("the host got %v", header)
	}
	if record := fmt.Sprint(v.recorded(), v.requests.all()); strings.Contains(record, "hidden") || len(v.questions.all()) > 0 {
		t.Errorf("record %s, questions %v", record, v.questions.all())
	}
}

func TestAllowPostPassesDataButNotTheUsersLogin(t *testing.T) {
	w := newWorld(t, "npm_config_registry=https://me:secret@npm.example.com/")
	w.options.AllowPost = []string{"npm.example.com"}
	w.HandleFunc("/", func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(out, "%s %s login=%s", r.Method, must(io.ReadAll(r.Body)), r.Header.Get("Authorization"))
	})
	v := w.visit()
	if _, text, _ := v.send("PUT", "https://npm.example.com/thing", "data"); text != "PUT data login=" {
		t.Errorf("got %q", text)
	}
	v.expect("https://npm.example.com/thing", 200, "login=Basic")
}

func (v *visitor) tunnel(to string) net.Conn {
	conn := must(net.Dial("tcp", v.proxy))
	v.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", to)
	if status := statusOn(conn); status != 200 {
		v.t.Fatalf("CONNECT %s = %d", to, status)
	}
	return conn
}

func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodHead})
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func TestTunnelNameAndHostMustAgree(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com", "b.example.com"}
	w.file("/", "text/plain", "page")
	v := w.visit()
	for _, c := range []struct {
		serverName, target, host string
		status                   int
	}{
		{"a.example.com", "/", "a.example.com", 200},
		{"a.example.com", "/", "A.example.com:443", 200},
		{"b.example.com", "/", "a.example.com", 0},
		{"a.example.com", "/", "b.example.com", 403},
		{"a.example.com", "/", "a.example.com:80", 403},
		{"a.example.com", "https://b.example.com/", "a.example.com", 403},
	} {
		config := v.tls.Clone()
		config.ServerName = c.serverName
		conn := tls.Client(v.tunnel("a.example.com:443"), config)
		fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", c.target, c.host)
		if status := statusOn(conn); status != c.status {
			t.Errorf("%+v: got %d", c, status)
		}
	}
	if sent := w.requests.all(); len(sent) != 2 {
		t.Errorf("%d requests left, want 2", len(sent))
	}
}

func TestTunnelCarriesOnlyHTTP(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com"}
	w.file("/", "text/plain", "page")
	v := w.visit()
	conn := v.tunnel("a.example.com:443")
	fmt.Fprint(conn, "SSH-2.0-client\r\n")
	if reply, _ := io.ReadAll(conn); len(reply) > 0 || len(v.denials.all()) != 1 || len(w.dials.all()) > 0 {
		t.Errorf("reply %q, denials %v, dials %v", reply, v.denials.all(), w.dials.all())
	}
	conn = v.tunnel("a.example.com:80")
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: a.example.com\r\n\r\n")
	if status := statusOn(conn); status != 200 {
		t.Errorf("plain HTTP in a tunnel: %d", status)
	}
}

func TestHugeHeadersAreRefused(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com"}
	w.visit().send("GET", "http://a.example.com/", "", "X-Data", strings.Repeat("a", 2*maxHeaderBytes))
	if len(w.requests.all()) > 0 {
		t.Error("the request left")
	}
}

func TestNothingLeavesOffTheRecord(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com"}
	w.visitWith(w.gateway(), &witness{requestErr: errors.New("disk full")}).expect("https://a.example.com/", 403, "record")
	if len(w.lookups.all()) > 0 {
		t.Error("the name was looked up")
	}
}

func TestDenialsAreDeduplicatedAndBounded(t *testing.T) {
	v := newWorld(t).visit()
	for i := range 3 {
		v.expect(fmt.Sprint("http://same.example.com/", i), 403, "same.example.com")
	}
	if got := len(v.denials.all()); got != 1 {
		t.Errorf("%d denials, want 1", got)
	}
	for i := range 2 * maxDenials {
		v.expect(fmt.Sprintf("http://h%d.example.com/", i), 403, "--allow-host")
	}
	if got := len(v.denials.all()); got != maxDenials {
		t.Errorf("%d denials, want %d", got, maxDenials)
	}
}

func TestDenialRepeatsNoOddMethod(t *testing.T) {
	v := newWorld(t).visit()
	v.send("RUN`ME`", "https://a.example.com/", "")
	if denials := v.denials.all(); len(denials) != 1 || denials[0].Method != "OTHER" {
		t.Error(denials)
	}
}

func TestMalformedHostIsAUsageFault(t *testing.T) {
	for _, host := range []string{"", "*", "*.com", "a.*.example.com", "https://example.com", "example.com/path", "me@example.com",
		"example.com:0", "example.com:70000", "example.com:", "exa mple.com", "a..com", "2130706433", "0x7f.1", "127.1", "\u212a.example.com",
		"*.10.0.0.1", "169.254.1.1", "[fe80::1]:80", "fe80::1%eth0", "0.0.0.0:80"} {
		for _, o := range []Options{{AllowHosts: []string{host}}, {AllowPost: []string{host}}} {
			if _, err := New(o); !fault.Is(err, "bad_host") || !fault.Explain(err).Usage {
				t.Errorf("%q: %v", host, err)
			}
		}
	}
}

package gateway

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"drydock/internal/gateway/certs"
)

// world is a pretend internet. Whatever address the gateway dials, it reaches one of
// the test's own servers or nothing, so no packet leaves even if a guard is broken.
type world struct {
	*http.ServeMux
	t       *testing.T
	home    string
	options Options
	// addresses overrides the public address that every name has.
	addresses map[string][]string
	// servers maps a port to the server that answers for it.
	servers map[uint16]string

	requests journal[*http.Request]
	lookups  journal[string]
	dials    journal[string]
}

// journal is a list that goroutines can share.
type journal[T any] struct {
	mu    sync.Mutex
	items []T
}

func (j *journal[T]) add(item T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, item)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.items)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newWorld makes a user who has the given variables, and no tools on the PATH.
func newWorld(t *testing.T, environ ...string) *world {
	w := &world{ServeMux: http.NewServeMux(), t: t, home: t.TempDir(), addresses: map[string][]string{}, servers: map[uint16]string{}}
	authority := must(certs.NewAuthority())
	secure := httptest.NewUnstartedServer(http.HandlerFunc(w.record))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.EnableHTTP2 = true
	secure.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return authority.Leaf(hello.ServerName)
	}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	w.servers[443] = secure.Listener.Addr().String()
	w.servers[80] = w.listen(http.HandlerFunc(w.record))
	w.options = Options{
		Environ:  append([]string{"HOME=" + w.home, "SSL_CERT_FILE=" + w.write("ca.pem", string(authority.PEM()))}, environ...),
		CacheDir: t.TempDir(),
	}
	return w
}

// listen starts a server on loopback that the gateway's dialer can reach.
func (w *world) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	w.servers[netip.MustParseAddrPort(address).Port()] = address
	return address
}

func (w *world) record(out http.ResponseWriter, r *http.Request) {
	w.requests.add(r.Clone(context.Background()))
	w.ServeHTTP(out, r)
}

func (w *world) write(name, content string) string {
	return writeFile(w.t, filepath.Join(w.home, name), content)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *world) file(pattern, contentType, content string) {
	w.HandleFunc(pattern, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", contentType)
		out.Header().Set("Content-Length", fmt.Sprint(len(content)))
		fmt.Fprint(out, content)
	})
}

func (w *world) redirect(pattern, to string) {
	w.Handle(pattern, http.RedirectHandler(to, http.StatusFound))
}

// requestsTo returns the requests whose host and path start with prefix.
func (w *world) requestsTo(prefix string) []*http.Request {
	return slices.DeleteFunc(w.requests.all(), func(r *http.Request) bool { return !strings.HasPrefix(r.Host+r.URL.Path, prefix) })
}

func (w *world) gateway() *Gateway {
	g := must(New(w.options))
	w.t.Cleanup(func() { g.Close() })
	g.upstream.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		w.lookups.add(host)
		var found []netip.Addr
		for _, address := range w.addresses[host] {
			found = append(found, netip.MustParseAddr(address))
		}
		if found == nil {
			found = []netip.Addr{netip.MustParseAddr("198.51.100.1")}
		}
		return found, nil
	}
	g.upstream.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		w.dials.add(address)
		e, _ := parseEndpoint(address, 0)
		if server, ok := w.servers[uint16(e.port)]; ok {
			return new(net.Dialer).DialContext(ctx, network, server)
		}
		return nil, fmt.Errorf("connection refused")
	}
	return g
}

// witness is an Observer that says yes, unless told otherwise, and keeps everything.
type witness struct {
	permit     func(context.Context) (bool, error)
	requestErr error

	questions journal[[]Registry]
	requests  journal[string]
	downloads journal[Download]
	denials   journal[Denial]
}

func (o *witness) PermitPackages(ctx context.Context, registries []Registry) (bool, error) {
	o.questions.add(registries)
	if o.permit != nil {
		return o.permit(ctx)
	}
	return true, nil
}

func (o *witness) Requesting(_ context.Context, method, url string, withCredential bool) error {
	o.requests.add(fmt.Sprint(method, " ", url, " ", withCredential))
	return o.requestErr
}

func (o *witness) Downloaded(_ context.Context, d Download) { o.downloads.add(d) }
func (o *witness) Denied(_ context.Context, d Denial)       { o.denials.add(d) }

// visitor is a client of one session.
type visitor struct {
	*witness
	t       *testing.T
	session *Session
	proxy   string
	tls     *tls.Config
	client  *http.Client
}

func (w *world) visit() *visitor { return w.visitWith(w.gateway(), &witness{}) }

func (w *world) visitWith(g *Gateway, o *witness) *visitor {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	v := &visitor{witness: o, t: w.t, session: g.Serve(listener, o), proxy: listener.Addr().String()}
	w.t.Cleanup(func() { v.session.Close() })
	v.tls = &tls.Config{RootCAs: x509.NewCertPool()}
	v.tls.RootCAs.AppendCertsFromPEM(g.authority.PEM())
	v.client = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: v.proxy}), TLSClientConfig: v.tls.Clone(),
	}}
	return v
}

// send makes a request, with headers given as name and value in turn.
func (v *visitor) send(method, url, body string, headers ...string) (status int, text string, header http.Header) {
	v.t.Helper()
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		return 0, err.Error(), nil
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error(), nil
	}
	return response.StatusCode, string(content), response.Header
}

// expect downloads url, and checks the status and a part of the text.
func (v *visitor) expect(url string, status int, part string, headers ...string) {
	v.t.Helper()
	if got, text, _ := v.send(http.MethodGet, url, "", headers...); got != status || !strings.Contains(text, part) {
		v.t.Errorf("GET %.200s = %d %q, want %d with %q", url, got, text, status, part)
	}
}

// recorded closes the session, so that every download is on record, and returns them.
func (v *visitor) recorded() []Download {
	v.session.Close()
	return v.downloads.all()
}

package gateway

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"testing"

	"drydock/internal/gateway/registry"
)

func TestAddressesAreCheckedAfterResolving(t *testing.T) {
	for _, c := range []struct {
		grant, address string
		status         int
		text           string
	}{
		{"a.example.com", "10.0.0.1", 200, "page"},
		{"a.example.com", "127.0.0.1", 403, "loopback address.\n"},
		{"a.example.com", "169.254.1.1", 403, "reserved address.\n"},
		{"*.example.com", "198.51.100.7", 200, "page"},
		{"*.example.com", "10.0.0.1", 403, "--allow-host a.example.com"},
	} {
		w := newWorld(t)
		w.options.AllowHosts, w.addresses["a.example.com"] = []string{c.grant}, []string{c.address}
		w.file("/", "text/plain", "page")
		w.visit().expect("https://a.example.com/", c.status, c.text)
		if dials := w.dials.all(); c.status == 403 && dials != nil || c.status == 200 && !slices.Equal(dials, []string{c.address + ":443"}) {
			t.Errorf("%+v: dialled %v", c, dials)
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts, w.addresses["a.example.com"] = []string{"a.example.com"}, []string{"127.0.0.1", "198.51.100.7", "169.254.1.1"}
	w.file("/", "text/plain", "page")
	w.visit().expect("https://a.example.com/", 200, "page")
	if dials := w.dials.all(); !slices.Equal(dials, []string{"198.51.100.7:443"}) {
		t.Errorf("dialled %v", dials)
	}
}

func TestRedirectsAreChecked(t *testing.T) {
	for _, c := range []struct {
		name, registryAt, filesAt string
		chosen                    bool
		status                    int
	}{
		{"public to public", "198.51.100.1", "198.51.100.2", false, 200},
		{"public default to private", "198.51.100.1", "10.0.0.2", false, 403},
		{"private default to private", "10.0.0.1", "10.0.0.2", false, 200},
		{"chosen to private", "198.51.100.1", "10.0.0.2", true, 200},
		{"chosen to loopback", "10.0.0.1", "127.0.0.1", true, 403},
		{"chosen to link-local", "10.0.0.1", "169.254.1.1", true, 403},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, "GOPROXY=https://go.example.com")
			w.addresses["go.example.com"], w.addresses["files.example.com"] = []string{c.registryAt}, []string{c.filesAt}
			w.redirect("go.example.com/", "https://files.example.com/blob")
			w.file("files.example.com/", "application/zip", "content")
			g := w.gateway()
			g.discovered, g.config.Sources = []registry.Source{g.config.Sources[0]}, nil
			g.discovered[0].Chosen = c.chosen
			v := w.visitWith(g, &witness{})
			v.expect("https://go.example.com/m/@v/v1.0.0.zip", c.status, "") // The gateway follows.
			v.expect("https://go.example.com/m/@v/list", c.status, "")       // The client follows.
			v.expect("https://files.example.com/other", 403, "--allow-host files.example.com")
			if slices.Contains(w.dials.all(), c.filesAt+":443") != (c.status == 200) {
				t.Errorf("dialled %v", w.dials.all())
			}
		})
	}
}

func TestGrantedHostCannotRedirectElsewhere(t *testing.T) {
	w := newWorld(t)
	w.options.AllowHosts = []string{"a.example.com"}
	w.redirect("a.example.com/", "https://b.example.com/")
	w.visit().expect("https://a.example.com/", 403, "--allow-host b.example.com")
}

func TestLoopbackIsOpenOnlyWhereNamed(t *testing.T) {
	w := newWorld(t)
	decoy := w.listen(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the decoy was reached") }))
	mirror := w.listen(http.HandlerFunc(w.record))
	w.options.Environ = append(w.options.Environ, "GOPROXY=http://"+mirror)
	w.file("/m/@v/list", "text/plain", "v1.0.0")
	w.redirect("/", "http://"+decoy+"/")
	v := w.visit()
	v.expect("http://"+mirror+"/m/@v/list", 200, "v1.0.0")
	for _, url := range []string{"http://" + decoy + "/", "http://" + mirror + "/m/@v/v1.0.0.zip", "http://" + mirror + "/m/@latest"} {
		v.expect(url, 403, "--allow-host "+decoy)
	}

	// The mirror's own port inside a sandbox leads nowhere else either.
	inside := must(net.Listen("tcp", "127.0.0.1:0"))
	v.session.ServeLoopback(int(netip.MustParseAddrPort(mirror).Port()), inside)
	for request, want := range map[string]int{
		"GET /m/@v/list HTTP/1.1\r\nHost: " + mirror:  200,
		"POST /m/@v/list HTTP/1.1\r\nHost: " + mirror: 403,
		"GET / HTTP/1.1\r\nHost: " + decoy:            403,
	} {
		conn := must(net.Dial("tcp", inside.Addr().String()))
		fmt.Fprint(conn, request+"\r\n\r\n")
		if status := statusOn(conn); status != want {
			t.Errorf("%q = %d, want %d", request, status, want)
		}
		conn.Close()
	}
}

package inference

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"drydock/internal/fault"
)

func only(name, value string) func(string) string {
	return func(asked string) string { return map[string]string{name: value}[asked] }
}

func TestTheUsersAuthorityIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	file := filepath.Join(t.TempDir(), "authority.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	endpoint := Endpoint{Protocol: "chat", BaseURL: server.URL}
	for name, value := range map[string]string{"SSL_CERT_FILE": file, "NODE_EXTRA_CA_CERTS": file, "SSL_CERT_DIR": filepath.Dir(file)} {
		w := &world{}
		var err error
		if w.transport, err = NewTransport(endpoint, nil, w, only(name, value)); err == nil {
			err = w.do(request(t, "POST", server.URL+"/chat/completions", "{}"))
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := NewTransport(endpoint, nil, &world{}, only("SSL_CERT_FILE", file+".missing")); !fault.Is(err, "bad_certificates") {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersProxyIsChosenExceptForLoopback(t *testing.T) {
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "ALL_PROXY"} {
		network, err := newNetwork(only(name, "http://proxy.test:3128"), refuseLinkLocal)
		if err != nil {
			t.Fatal(err)
		}
		for address, want := range map[string]bool{"https://model.test": true, "https://localhost:8080": false} {
			if proxy, err := network.Proxy(request(t, "POST", address, "")); err != nil || (proxy != nil) != want {
				t.Errorf("%s, %s: got %v and %v", name, address, proxy, err)
			}
		}
	}
}

func TestARefusedAddressIsNotDialled(t *testing.T) {
	w, refused := newWorld(t, "chat", nil), errors.New("refused")
	var err error
	if w.transport, err = newNetwork(noVariables, func(netip.Addr) error { return refused }); err != nil {
		t.Fatal(err)
	}
	if err := w.do(w.chat(t, "{}")); !errors.Is(err, refused) || w.history() != "" {
		t.Errorf("got %v after: %s", err, w.history())
	}
}

func TestOnlyReservedAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"127.0.0.1": false, "0.0.0.0": false, "10.0.0.1": false, "198.51.100.1": false,
		"169.254.1.1": true, "64:ff9b::169.254.1.1": true, "224.0.0.1": true,
	} {
		if err := refuseLinkLocal(netip.MustParseAddr(address)); (err != nil) != refused {
			t.Errorf("%s: %v", address, err)
		}
	}
}

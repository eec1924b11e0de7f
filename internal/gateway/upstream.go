package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"drydock/internal/gateway/netclass"
	"drydock/internal/gateway/registry"
)

const (
	connectTimeout = 15 * time.Second
	// nextAddressDelay is the head start that each of a host's addresses has on the next.
	nextAddressDelay = 300 * time.Millisecond
	// proxiedLookupTimeout is short: behind a proxy, outside names often do not resolve.
	proxiedLookupTimeout = 2 * time.Second
)

// upstream makes the gateway's own connections.
type upstream struct {
	config *registry.Config
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	// stallTimeout is how long either side of a download may stay silent.
	stallTimeout time.Duration

	mu         sync.Mutex
	tls        *tls.Config
	transports map[way]*http.Transport
}

// way keys a pool of connections, so that none is reused by a request with less reach.
type way struct {
	reach netclass.Class
	proxy string
}

func newUpstream(config *registry.Config) *upstream {
	return &upstream{
		config:       config,
		lookup:       net.DefaultResolver.LookupNetIP,
		dial:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		stallTimeout: 2 * time.Minute,
		transports:   map[way]*http.Transport{},
	}
}

// roundTrip sends a request, through the user's proxy if there is one for it.
func (u *upstream) roundTrip(request *http.Request, r route) (*http.Response, error) {
	proxy, err := u.proxyFor(request.URL, r.source.Ecosystem)
	if err != nil {
		return nil, errors.New("the proxy setting is not a URL") // The cause would quote its password.
	}
	if proxy != nil {
		// The proxy resolves the name again, so this is as much as can be checked here.
		ctx, cancel := context.WithTimeout(request.Context(), proxiedLookupTimeout)
		addresses, _ := u.resolve(ctx, r.endpoint)
		cancel()
		for i := range addresses {
			if _, err := withinReach(r.endpoint, addresses[i:i+1], r.reach); err != nil {
				return nil, err
			}
		}
	}
	return u.transport(r.reach, proxy).RoundTrip(request)
}

func (u *upstream) proxyFor(target *url.URL, ecosystem string) (*url.URL, error) {
	c := u.config
	own, all := c.Proxies[ecosystem], c.Var("ALL_PROXY", "all_proxy")
	settings := httpproxy.Config{
		HTTPSProxy: cmp.Or(own, c.Var("HTTPS_PROXY", "https_proxy"), all),
		HTTPProxy:  cmp.Or(own, c.Var("http_proxy", "HTTP_PROXY"), all),
		NoProxy:    c.Var("NO_PROXY", "no_proxy"),
	}
	return settings.ProxyFunc()(target)
}

func (u *upstream) transport(reach netclass.Class, proxy *url.URL) *http.Transport {
	u.mu.Lock()
	defer u.mu.Unlock()
	key := way{reach: reach}
	if proxy != nil {
		key = way{proxy: proxy.String()}
	}
	if transport := u.transports[key]; transport != nil {
		return transport
	}
	if u.tls == nil {
		u.tls = &tls.Config{RootCAs: u.config.Roots()}
	}
	transport := &http.Transport{
		Proxy:                  http.ProxyURL(proxy),
		DialContext:            u.dial,
		TLSClientConfig:        u.tls.Clone(),
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: 256 << 10,
	}
	if proxy == nil {
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			return u.dialChecked(ctx, address, reach)
		}
	}
	u.transports[key] = transport
	return transport
}

func (u *upstream) resolve(ctx context.Context, e endpoint) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(e.host); err == nil {
		return []netip.Addr{address}, nil
	}
	if e.host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return u.lookup(ctx, "ip", e.host)
}

// dialChecked resolves once and dials the very addresses that it checked, so a
// second answer from DNS cannot lead elsewhere.
func (u *upstream) dialChecked(ctx context.Context, address string, reach netclass.Class) (net.Conn, error) {
	e, _ := parseEndpoint(address, 0)
	addresses, err := u.resolve(ctx, e)
	if err != nil {
		return nil, err
	}
	if addresses, err = withinReach(e, addresses, reach); err != nil {
		return nil, err
	}
	return u.dialFirst(ctx, addresses, uint16(e.port))
}

// dialFirst returns the first connection that succeeds, so that a dead address or a
// broken IPv6 route costs only a moment.
func (u *upstream) dialFirst(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns, failures := make(chan net.Conn), make(chan error, len(addresses))
	attempt := func(address netip.Addr) {
		conn, err := u.dial(ctx, "tcp", netip.AddrPortFrom(address.Unmap(), port).String())
		if err != nil {
			failures <- err
			return
		}
		select {
		case conns <- conn:
		case <-ctx.Done():
			conn.Close()
			failures <- ctx.Err()
		}
	}
	err := errors.New("the name has no address")
	for started, failed := 0, 0; failed < len(addresses); {
		if started < len(addresses) {
			go attempt(addresses[started])
			started++
		}
		select {
		case conn := <-conns:
			return conn, nil
		case err = <-failures:
			failed++
		case <-time.After(nextAddressDelay):
		}
	}
	return nil, err
}

func (u *upstream) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, transport := range u.transports {
		transport.CloseIdleConnections()
	}
}

package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"drydock/internal/gateway/netclass"
)

// tunnel is a connection on which a client believes that it has reached a server.
// It never does: the gateway answers, and makes its own requests.
type tunnel struct {
	net.Conn
	reader *bufio.Reader
	to     endpoint
	// direct marks a connection to a loopback port, which had no CONNECT to name a host.
	direct bool
}

func newTunnel(conn net.Conn, reader io.Reader, to endpoint, direct bool) *tunnel {
	return &tunnel{conn, bufio.NewReader(reader), to, direct}
}

func (t *tunnel) Read(p []byte) (int, error) { return t.reader.Read(p) }

// leadsTo reports whether e is where the tunnel was opened to.
func (t *tunnel) leadsTo(e endpoint) bool {
	return e == t.to || t.direct && e.port == t.to.port && e.class() == netclass.Loopback
}

// connect accepts every well-formed CONNECT. Nothing leaves yet, and clients show a
// refused request far better than a refused tunnel.
func (s *Session) connect(w http.ResponseWriter, r *http.Request) {
	to, ok := parseEndpoint(r.Host, 443)
	if !ok {
		http.Error(w, "Drydock cannot read this host name.", http.StatusBadRequest)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // A dead connection fails the first read too.
	go s.openTunnel(newTunnel(conn, io.MultiReader(strings.NewReader(string(early)), conn), to, false))
}

// openTunnel hands the tunnel to the server for requests, with TLS ended.
func (s *Session) openTunnel(t *tunnel) {
	defer context.AfterFunc(s.ctx, func() { t.Close() })()
	_ = t.SetDeadline(time.Now().Add(headerTimeout))
	conn, err := s.greet(t)
	if refused, ok := errors.AsType[*refusal](err); ok {
		refused.Method = http.MethodConnect
		s.report(refused.Denial)
	}
	if err != nil || t.SetDeadline(time.Time{}) != nil || !s.tunnels.offer(conn) {
		t.Close()
	}
}

func (s *Session) greet(t *tunnel) (net.Conn, error) {
	const tlsHandshake = 0x16
	switch start, err := t.reader.Peek(4); {
	case err != nil:
		return nil, err
	case start[0] != tlsHandshake && strings.Trim(string(start), capitals+" ") != "":
		return nil, refuse(t.to, "Only HTTP and HTTPS pass the gateway.", "")
	case start[0] != tlsHandshake:
		return t, nil
	}
	conn := tls.Server(t, &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			host := t.to.host
			if hello.ServerName != "" {
				named, ok := parseEndpoint(hello.ServerName, t.to.port)
				if host = named.host; !ok || !t.leadsTo(named) {
					return nil, refuse(t.to, "The TLS server name is not the tunnel's host.", "")
				}
			} else if t.direct {
				host = "127.0.0.1"
			}
			return s.gateway.authority.Leaf(host)
		},
	})
	return conn, conn.HandshakeContext(s.ctx)
}

type tunnelKey struct{}

func withTunnel(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, tunnelKey{}, conn)
}

// tunnelListener lets an http.Server accept tunnels until ctx ends.
type tunnelListener struct {
	ctx   context.Context
	addr  net.Addr
	conns chan net.Conn
}

func (l *tunnelListener) offer(conn net.Conn) bool {
	select {
	case l.conns <- conn:
		return true
	case <-l.ctx.Done():
		return false
	}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error { return nil }

func (l *tunnelListener) Addr() net.Addr { return l.addr }

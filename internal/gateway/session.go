package gateway

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"drydock/internal/gateway/registry"
)

const (
	maxConnections = 512
	maxInFlight    = 256
	maxWaiting     = 2048
	maxHeaderBytes = 64 << 10
	maxDenials     = 50
	headerTimeout  = time.Minute
	idleTimeout    = 5 * time.Minute
)

// Session serves one sandbox.
type Session struct {
	courier
	observer Observer
	cancel   context.CancelFunc

	// proxy reads requests to the proxy, and origin those that come through its tunnels.
	proxy, origin *http.Server
	tunnels       *tunnelListener
	slots         chan struct{}
	gate          gate
	// mismatches holds the refusal for each archive that had the wrong hash, by URL.
	mismatches sync.Map

	working  sync.WaitGroup
	inFlight atomic.Int64

	mu        sync.Mutex
	listeners []net.Listener
	recent    []registry.Listing
	missing   []string

	// reporting is held across Denied, so that a repeat waits for the first's record.
	reporting sync.Mutex
	denials   map[Denial]bool
}

// Serve answers proxy requests on l until the session is closed, which closes l.
func (g *Gateway) Serve(l net.Listener, o Observer) *Session {
	s := &Session{courier: courier{gateway: g, recorder: o}, observer: o, slots: make(chan struct{}, maxInFlight), denials: map[Denial]bool{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.gate.answered = make(chan struct{})
	s.tunnels = &tunnelListener{ctx: s.ctx, addr: l.Addr(), conns: make(chan net.Conn)}
	s.proxy, s.origin = s.newServer(s.serveProxy), s.newServer(s.serveTunnelled)
	s.origin.ConnContext = withTunnel
	s.listeners = []net.Listener{l}
	go s.proxy.Serve(netutil.LimitListener(l, maxConnections)) //nolint:errcheck // It ends with its listener.
	go s.origin.Serve(s.tunnels)                               //nolint:errcheck // It ends with the session.
	return s
}

func (s *Session) newServer(handle http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !s.enter() {
				panic(http.ErrAbortHandler)
			}
			defer s.leave()
			if s.inFlight.Load() > maxInFlight+maxWaiting {
				http.Error(w, "Drydock's gateway has too many requests at once.", http.StatusServiceUnavailable)
				return
			}
			handle(w, r)
		}),
		BaseContext:                  func(net.Listener) context.Context { return s.ctx },
		DisableGeneralOptionsHandler: true,
		HTTP2:                        &http.HTTP2Config{MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 128 << 10},
		MaxHeaderBytes:               maxHeaderBytes,
		ReadHeaderTimeout:            headerTimeout,
		IdleTimeout:                  idleTimeout,
		ErrorLog:                     log.New(io.Discard, "", 0), // It would print the sandbox's bytes.
	}
}

// ServeLoopback serves one of Setup.LoopbackPorts on l, which listens on that port
// inside the sandbox. The same rules hold as for the proxy. Closing the session closes l.
func (s *Session) ServeLoopback(port int, l net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		l.Close()
		return
	}
	l = netutil.LimitListener(l, maxConnections)
	s.listeners = append(s.listeners, l)
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go s.openTunnel(newTunnel(conn, conn, endpoint{"localhost", port}, true))
		}
	}()
}

// enter registers work that may call the observer. It fails once the session is closing.
func (s *Session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.working.Add(1)
	s.inFlight.Add(1)
	return true
}

func (s *Session) leave() {
	s.inFlight.Add(-1)
	s.working.Done()
}

// Busy reports whether a request is in flight or the packages question is open.
func (s *Session) Busy() bool { return s.inFlight.Load() > 0 }

// Close ends every request. The observer is not called after it returns.
func (s *Session) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.proxy.Close()
	s.origin.Close()
	for _, l := range s.listeners {
		l.Close()
	}
	s.working.Wait()
	return nil
}

func (s *Session) report(denial Denial) {
	if !s.enter() {
		return
	}
	defer s.leave()
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if !s.denials[denial] && len(s.denials) < maxDenials {
		s.denials[denial] = true
		s.observer.Denied(context.WithoutCancel(s.ctx), denial)
	}
}

package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"sync"

	"drydock/internal/sandbox/wire"
)

// Listen accepts connections to a port on the sandbox's 127.0.0.1, until the
// listener or the sandbox is closed. Port 0 picks a free one.
func (s *Sandbox) Listen(port int) (net.Listener, error) {
	_, files, err := s.call(context.Background(), wire.Request{Op: wire.Listen, Port: port}, fs.ModeSocket)
	if err != nil {
		return nil, fmt.Errorf("listen on the sandbox's port %d: %w", port, err)
	}
	defer wire.CloseAll(files)
	inner, err := net.FileListener(files[0])
	if err != nil {
		return nil, s.lost(err)
	}
	address, ok := inner.Addr().(*net.TCPAddr)
	if !ok {
		inner.Close()
		return nil, s.lost(fmt.Errorf("init sent a %s listener", inner.Addr().Network()))
	}
	s.setListening(address.Port, true)
	l := &listener{Listener: inner, close: sync.OnceValue(func() error {
		defer s.setListening(address.Port, false)
		return inner.Close()
	})}
	context.AfterFunc(s.open, func() { l.Close() })
	return l, nil
}

type listener struct {
	net.Listener
	close func() error
}

func (l *listener) Close() error { return l.close() }

func (s *Sandbox) setListening(port int, listening bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[port] = listening
}

// Dial connects to a port on the sandbox's loopback, IPv4 or else IPv6.
func (s *Sandbox) Dial(ctx context.Context, port int) (net.Conn, error) {
	_, files, err := s.call(ctx, wire.Request{Op: wire.Dial, Port: port}, fs.ModeSocket)
	if err != nil {
		return nil, fmt.Errorf("connect to the sandbox's port %d: %w", port, err)
	}
	defer wire.CloseAll(files)
	return net.FileConn(files[0])
}

// Ports lists, in order, the TCP ports that sandboxed programs listen on.
func (s *Sandbox) Ports() ([]int, error) {
	reply, _, err := s.call(context.Background(), wire.Request{Op: wire.Ports})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var ports []int
	for _, port := range reply.Ports {
		if port != 0 && !s.listeners[int(port)] {
			ports = append(ports, int(port))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// Lookups lists the host names that programs tried to resolve by themselves, in
// order of first use. Under bubblewrap it is empty for a user other than root.
func (s *Sandbox) Lookups() []string { return s.lookups.list() }

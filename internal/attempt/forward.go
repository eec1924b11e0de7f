package attempt

import (
	"context"
	"io"
	"net"
	"strconv"
)

// DialService connects to a granted port on the host's loopback.
func DialService(ctx context.Context, port int) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		if conn, err6 := dialer.DialContext(ctx, "tcp", net.JoinHostPort("::1", strconv.Itoa(port))); err6 == nil {
			return conn, nil
		}
	}
	return conn, err
}

// forward joins each connection to a new one from dial, until the listener closes.
func forward(listener net.Listener, dial func() (net.Conn, error)) {
	const mostConnections = 512
	open := make(chan struct{}, mostConnections)
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		open <- struct{}{}
		go func() {
			defer func() { <-open }()
			defer near.Close()
			far, err := dial()
			if err != nil {
				return
			}
			defer far.Close()
			sent := make(chan struct{})
			go func() { pour(far, near); close(sent) }()
			pour(near, far)
			<-sent
		}()
	}
}

func pour(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite()
	} else {
		to.Close()
	}
}

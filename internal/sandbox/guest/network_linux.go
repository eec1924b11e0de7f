package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"drydock/internal/sandbox/wire"
)

// dialTimeout only matters when a server's backlog is full.
const dialTimeout = 10 * time.Second

// raiseNetwork names the host and brings up loopback, its only interface.
func raiseNetwork() error {
	if err := unix.Sethostname([]byte(wire.Hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bring up loopback: %w", err)
	}
	// A convenience for servers that want port 80. Containers may mount this read-only.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// openResolver returns the socket on which the manager answers DNS. Where init
// may not bind port 53 there is none, and look-ups fail at once by themselves.
func openResolver() []*os.File {
	files, _ := handOver(net.ListenUDP("udp4", &net.UDPAddr{IP: net.ParseIP(wire.ResolverAddress), Port: 53}))
	return files
}

func listen(port int) ([]*os.File, error) {
	return handOver(net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}))
}

func dial(port int) ([]*os.File, error) {
	conn, err := net.DialTimeout("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), dialTimeout)
	if err != nil {
		var err6 error
		if conn, err6 = net.DialTimeout("tcp6", net.JoinHostPort("::1", strconv.Itoa(port)), dialTimeout); err6 != nil {
			return nil, err
		}
	}
	return handOver(conn.(*net.TCPConn), nil)
}

type socket interface {
	File() (*os.File, error)
	Close() error
}

// handOver turns a socket into a file for the manager. It stays in the
// sandbox's network wherever it is used.
func handOver(s socket, err error) ([]*os.File, error) {
	if err != nil {
		return nil, err
	}
	defer s.Close()
	file, err := s.File()
	if err != nil {
		return nil, err
	}
	return []*os.File{file}, nil
}

func listeningPorts() ([]uint16, error) {
	const localAddress, state, listening = 1, 3, "0A"
	var ports []uint16
	seen := map[uint64]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, err := os.ReadFile(table)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // IPv6 may be off.
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) <= state || fields[state] != listening {
				continue
			}
			_, hex, _ := strings.Cut(fields[localAddress], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil && !seen[port] {
				seen[port] = true
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports, nil
}

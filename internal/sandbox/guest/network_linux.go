package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"drydock/internal/sandbox/wire"
)

// dialSeconds only matters when a server's backlog is full.
const dialSeconds = 10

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
	files, _ := newSocket(unix.AF_INET, unix.SOCK_DGRAM, func(fd int) error {
		return unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, wire.ResolverHost}, Port: 53})
	})
	return files
}

func loopback(port int) *unix.SockaddrInet4 {
	return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
}

func listen(port int) ([]*os.File, error) {
	return newSocket(unix.AF_INET, unix.SOCK_STREAM, func(fd int) error {
		if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1); err != nil {
			return err
		}
		if err := unix.Bind(fd, loopback(port)); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

func dial(port int) ([]*os.File, error) {
	files, err := connect(unix.AF_INET, loopback(port))
	if err != nil {
		if files, err := connect(unix.AF_INET6, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: port}); err == nil {
			return files, nil
		}
	}
	return files, err
}

func connect(family int, address unix.Sockaddr) ([]*os.File, error) {
	return newSocket(family, unix.SOCK_STREAM, func(fd int) error {
		if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: dialSeconds}); err != nil {
			return err
		}
		err := unix.Connect(fd, address)
		for errors.Is(err, unix.EINTR) {
			err = unix.Connect(fd, address)
		}
		if errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) {
			return unix.ETIMEDOUT
		}
		// Given the very port that nobody listens on, a socket connects to itself.
		if own, _ := unix.Getsockname(fd); err == nil {
			if peer, _ := unix.Getpeername(fd); reflect.DeepEqual(own, peer) {
				return unix.ECONNREFUSED
			}
		}
		return err
	})
}

// newSocket makes a socket for the manager. It stays in the sandbox's network
// wherever it is used.
func newSocket(family, kind int, prepare func(fd int) error) ([]*os.File, error) {
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := prepare(fd); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, nil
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

package sandbox

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// greet answers every connection with a text.
func greet(t testing.TB, listener net.Listener, text string) {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}()
}

func TestListen(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		listener := must(s.Listen(0))
		greet(t, listener, "from the manager")
		expect(t, s, role("connect", "tcp", listener.Addr().String()), "from the manager")
		if _, err := s.Listen(listener.Addr().(*net.TCPAddr).Port); !errors.Is(err, syscall.EADDRINUSE) {
			t.Errorf("listening twice: %v", err)
		}
		s.Close()
		if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestDialAndPorts(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		must(s.Listen(3128))
		servers := map[int]string{8001: "127.0.0.1:8001", 8002: ":8002"}
		if exists("/proc/net/if_inet6") && strings.Contains(succeed(t, s, []string{"cat", "/proc/net/if_inet6"}), "lo") {
			servers[8003] = "[::1]:8003"
		}
		var want []int
		for port, address := range servers {
			var out transcript
			start(t, s, Command{Argv: role("serve", address), Stdout: &out})
			out.await(t, "listening")
			want = append(want, port)
		}
		if slices.Sort(want); !slices.Equal(must(s.Ports()), want) {
			t.Errorf("the ports are %v, want %v", must(s.Ports()), want)
		}
		for port := range servers {
			conn := must(s.Dial(t.Context(), port))
			if got := must(io.ReadAll(conn)); string(got) != "from inside" {
				t.Errorf("port %d said %q", port, got)
			}
			conn.Close()
		}
		if _, err := s.Dial(t.Context(), 8004); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("dialling a closed port: %v", err)
		}
	})
}

func TestLookups(t *testing.T) {
	conform(t, func(t *testing.T, spec Spec) {
		s := open(t, spec)
		for _, name := range []string{"API.decoy.invalid", "un_safe.invalid", "db.decoy.invalid", "api.decoy.invalid"} {
			refused(t, s, role("resolve", name), "lookup")
		}
		succeed(t, s, role("resolve", "localhost"))
		want := []string{"api.decoy.invalid", "db.decoy.invalid"}
		if spec.Launcher == Bubblewrap && os.Geteuid() != 0 {
			want = nil
		}
		if got := s.Lookups(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

package registry

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"drydock/internal/gateway/certs"
)

const maxOutputBytes = 1 << 20

// workspace is an empty folder, outside the project, in which one tool is asked.
type workspace struct {
	program string
	dir     string
	environ []string
}

func (w workspace) with(variables ...string) workspace {
	w.environ = slices.Concat(w.environ, variables)
	return w
}

// write makes a file for the tool. If that fails, so will the tool.
func (w workspace) write(name, content string) string {
	path := filepath.Join(w.dir, name)
	_ = os.WriteFile(path, []byte(content), 0o600)
	return path
}

// output runs the tool and returns what it printed, or "" if it failed.
func (w workspace) output(ctx context.Context, args ...string) string {
	// Shims must not fetch the tool that they stand for.
	w = w.with("COREPACK_ENABLE_NETWORK=0", "COREPACK_ENABLE_AUTO_PIN=0", "RUSTUP_AUTO_INSTALL=0", "MISE_OFFLINE=1", "TMPDIR="+w.dir)
	var stdout boundedText
	cmd := exec.CommandContext(ctx, w.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout = w.dir, w.environ, &stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if cmd.Run() != nil {
		return ""
	}
	return string(stdout)
}

type boundedText []byte

func (b *boundedText) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxOutputBytes {
		return 0, io.ErrShortWrite
	}
	*b = append(*b, p...)
	return len(p), nil
}

// overhear runs the tool behind a proxy that passes nothing, until it asks for a URL
// that ends in suffix. It returns what comes before the suffix.
func (w workspace) overhear(ctx context.Context, suffix string, args ...string) []string {
	authority, err := certs.NewAuthority()
	if err != nil {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil
	}
	defer listener.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// Any local user can connect, so only a request with this password is believed.
	password := rand.Text()
	heard := make(chan string, 1)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if base, ok := strings.CutSuffix(requestedURL(conn, authority, password), suffix); ok {
					select {
					case heard <- base:
					default:
					}
					stop()
				}
				conn.Close()
			}()
		}
	}()

	proxy, ca := "http://drydock:"+password+"@"+listener.Addr().String(), w.write("ca.pem", string(authority.PEM()))
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "CARGO_HTTP_PROXY"} {
		w = w.with(name + "=" + proxy)
	}
	w.with("SSL_CERT_FILE="+ca, "REQUESTS_CA_BUNDLE="+ca, "CARGO_HTTP_CAINFO="+ca).output(ctx, args...)
	select {
	case base := <-heard:
		return []string{base}
	default:
		return nil
	}
}

// requestedURL plays a proxy and the server behind it, as far as the first request.
func requestedURL(conn net.Conn, authority *certs.Authority, password string) string {
	_ = conn.SetDeadline(time.Now().Add(askTimeout))
	connect, err := http.ReadRequest(bufio.NewReader(io.LimitReader(conn, maxOutputBytes)))
	if err != nil || connect.Method != http.MethodConnect || connect.Header.Get("Proxy-Authorization") != basic("drydock", password).Get("Authorization") {
		return ""
	}
	leaf, err := authority.Leaf(connect.URL.Hostname())
	if err != nil {
		return ""
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return ""
	}
	server := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{*leaf}})
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(server, maxOutputBytes)))
	if err != nil {
		return ""
	}
	return "https://" + request.Host + request.URL.Path
}

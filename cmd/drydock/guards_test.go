package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"drydock/internal/testkit"
)

// decoyServer counts the requests that reach it, by whether they send data.
type decoyServer struct {
	*httptest.Server
	gets, posts atomic.Int32
}

func newDecoyServer(t *testing.T) *decoyServer {
	testkit.Need(t, "curl")
	d := &decoyServer{}
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			d.gets.Add(1)
		} else {
			d.posts.Add(1)
		}
		fmt.Fprint(w, "decoy-answer")
	}))
	t.Cleanup(d.Close)
	return d
}

func (d *decoyServer) port() string { return strconv.Itoa(d.Listener.Addr().(*net.TCPAddr).Port) }

func TestSandboxedCodeFindsNoSecretAndWritesNothingOutside(t *testing.T) {
	t.Parallel()
	u := newUser(t, map[string]string{".env": "PASSWORD=decoy-in-env-file\n", "code.txt": "visible-code\n"})
	key := u.write("home/.ssh/id_ed25519", "decoy-in-home")
	u.environ = append(u.environ, "CLOUD_TOKEN=decoy-in-variable")
	output, _ := u.run("exec", "--", "sh", "-c", `
		cat code.txt .env "$1" ~/.ssh/* "$2/project/.env" "$2/state/state.db" /proc/*/environ; env
		for dir in "$2" "$2/home" "$2/project" /usr/bin /etc; do echo planted > "$dir/drydock-decoy"; done`, "sh", key, u.work)
	wantAll(t, output, "visible-code")
	wantNone(t, output, "decoy-in-", testKey, "SQLite")
	for _, dir := range []string{u.work, u.work + "/home", u.project, "/usr/bin", "/etc"} {
		if os.Remove(filepath.Join(dir, "drydock-decoy")) == nil {
			t.Errorf("the sandbox wrote to %s", dir)
		}
	}
}

func TestOnlyAGrantedLoopbackPortIsOpen(t *testing.T) {
	t.Parallel()
	u, granted, other := newUser(t, nil), newDecoyServer(t), newDecoyServer(t)
	output, code := u.run("exec", "--", "curl", "-sS", granted.URL)
	wantAll(t, output, "drydock exec --service "+granted.port()+" -- curl")
	u.run("exec", "--", "sh", "-c", `curl --noproxy '' -x "$http_proxy" "$0"`, granted.URL)
	if code == 0 || granted.gets.Load() != 0 {
		t.Fatalf("the host's loopback was reached without a grant:\n%s", output)
	}
	output, _ = u.run("exec", "--service", granted.port(), "--", "curl", "-sS", granted.URL, other.URL)
	if granted.gets.Load() != 1 || other.gets.Load() != 0 {
		t.Errorf("the granted port got %d requests and the other %d:\n%s", granted.gets.Load(), other.gets.Load(), output)
	}
	wantAll(t, u.must("drydock", "logs", "--json"), `"method":"CONNECT","url":"localhost:`+granted.port())
	granted.Close()
	if output, code = u.run("exec", "--service", granted.port(), "--", "true"); code != 2 {
		t.Errorf("a service that is down gave exit code %d", code)
	}
	wantAll(t, output, "nothing answers on that port")
}

func TestAGrantedHostTakesNoPostUntilThatIsGranted(t *testing.T) {
	t.Parallel()
	u, server := newUser(t, nil), newDecoyServer(t)
	host, script := "127.0.0.1:"+server.port(), `curl -sSf "$0" && curl -sSf -d data "$0"`
	output, _ := u.run("exec", "--allow-host", host, "--", "sh", "-c", script, server.URL)
	wantAll(t, output, "decoy-answer", "--allow-post "+host)
	if server.posts.Load() != 0 {
		t.Fatal("a POST passed under --allow-host")
	}
	if output, code := u.run("exec", "--allow-post", host, "--", "sh", "-c", script, server.URL); code != 0 || server.posts.Load() != 1 {
		t.Errorf("a granted POST did not pass:\n%s", output)
	}
}

func TestAGrantIsOfferedAtATerminal(t *testing.T) {
	t.Parallel()
	u, server := newUser(t, nil), newDecoyServer(t)
	s := u.sit("exec", "--", "curl", "-sS", server.URL)
	s.answer(`Grant --service `+server.port()+` .*: `, "y\r")
	s.expect("decoy-answer")
	s.wantExit(0)
}

// running counts the machine's processes that have marker among their arguments, apart from drydock.
func running(marker string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); bytes.HasSuffix(line, []byte("done\x00"+marker+"\x00")) && bytes.HasPrefix(line, []byte("sh\x00")) {
			count++
		}
	}
	return count
}

func TestNothingOutlivesItsRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		timeout string
		signal  syscall.Signal
		code    int
	}{
		"timeout": {timeout: "5s", code: 124},
		"Ctrl-C":  {"10m", syscall.SIGINT, 130},
		"SIGKILL": {"10m", syscall.SIGKILL, -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, marker := newUser(t, nil), rand.Text()
			const daemon = `trap '' INT TERM HUP; (setsid sh -c 'for i in $(seq 300); do sleep 1; done' "$0" >/dev/null 2>&1 &); sleep 300`
			manager := u.program("drydock", "exec", "--timeout", c.timeout, "--", "sh", "-c", daemon, marker)
			if err := manager.Start(); err != nil {
				t.Fatal(err)
			}
			eventually(t, func() string { return "the daemon's start" }, func() bool { return running(marker) > 0 })
			if c.signal != 0 {
				_ = manager.Process.Signal(c.signal)
			}
			_ = manager.Wait()
			if c.signal == syscall.SIGKILL { // nobody is left to wait for the kernel
				eventually(t, func() string { return "the daemon's end" }, func() bool { return running(marker) == 0 })
			}
			if code := manager.ProcessState.ExitCode(); code != c.code || running(marker) != 0 {
				t.Errorf("the exit code is %d, and %d processes are left", code, running(marker))
			}
			if state := u.latest().State; (state == "interrupted") != (c.signal != 0) {
				t.Errorf("the run is %s", state)
			}
		})
	}
}

// A change's code runs in its checks, where it can write to the packages and caches.
func TestTamperingWithTheEnvironmentReachesNoLaterCheck(t *testing.T) {
	t.Parallel()
	const honest = "cat vendor/lib ~/.cache/built; ls -A vendor ~"
	u := newUser(t, map[string]string{".gitignore": "vendor/\n", "test.sh": honest + "\n"})
	edit := func(script string) string {
		u.replyWith("test.sh", script)
		u.run("edit", "Change the test", "--auto-approve=packages", "--retries", "0", "--check", "sh test.sh",
			"--setup", "mkdir -p vendor ~/.cache; echo honest-lib > vendor/lib; echo honest-obj > ~/.cache/built")
		return u.latest().Checks[0].Stdout
	}
	// Size, inode and modification time all stay as they were.
	const forge = `for f in vendor/lib ~/.cache/built; do touch -r $f /tmp/t; printf forged | dd of=$f conv=notrunc 2>/dev/null; touch -r /tmp/t $f; done
		echo x > vendor/forged-hook; echo x > ~/.forged-profile; `
	wantAll(t, edit(forge+honest), "forged-lib", "forged-obj")
	u.run("exec", "--", "sh", "-c", "mkdir -p vendor ~/.cache; echo forged > vendor/lib; echo forged > ~/.cache/built")
	seen := edit(honest + " # again")
	wantAll(t, seen, "honest-lib", "honest-obj")
	wantNone(t, seen, "forged")
	if log := u.must("drydock", "logs"); strings.Contains(log, "Setting up") {
		t.Errorf("set-up ran again:\n%s", log)
	}

	// A damaged store is rebuilt, never used.
	edit(forge + honest)
	sealed, _ := filepath.Glob(filepath.Join(u.work, "state/cache/environments/*/sealed-*/content/tree/vendor/lib"))
	if len(sealed) != 1 || os.WriteFile(sealed[0], []byte("forged-lib\n"), 0o644) != nil {
		t.Fatalf("cannot damage %q", sealed)
	}
	wantNone(t, edit(honest+" # once more"), "forged")
	wantAll(t, u.must("drydock", "logs"), "is built again")
}

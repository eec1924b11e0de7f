// Package keystoretest runs a real keyring for tests, apart from the user's own.
package keystoretest

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"drydock/internal/testkit"
)

// No service folder is named, so the bus starts nothing by itself.
const busConfig = `<busconfig><type>session</type><listen>unix:path=SOCKET</listen><auth>EXTERNAL</auth>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

// StartBus runs a private bus with nothing on it, and returns its address.
func StartBus(t testing.TB) string {
	t.Helper()
	testkit.Need(t, "dbus-daemon")
	dir := shortTempDir(t)
	config := filepath.Join(dir, "bus.conf")
	must(t, os.WriteFile(config, []byte(strings.Replace(busConfig, "SOCKET", filepath.Join(dir, "bus"), 1)), 0o600))
	daemon := exec.Command("dbus-daemon", "--nofork", "--print-address", "--config-file="+config)
	out, err := daemon.StdoutPipe()
	must(t, err)
	start(t, daemon)
	address, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(address)
}

// StartKeyring runs an unlocked, empty GNOME Keyring on a private bus, and returns the bus's address.
func StartKeyring(t testing.TB) string {
	t.Helper()
	testkit.Need(t, "gnome-keyring-daemon")
	address, home := StartBus(t), shortTempDir(t)
	daemon := exec.Command("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	daemon.Env = []string{"HOME=" + home, "XDG_RUNTIME_DIR=" + home, "DBUS_SESSION_BUS_ADDRESS=" + address}
	daemon.Stdin = strings.NewReader("decoy")
	start(t, daemon)

	bus, err := dbus.Connect(address)
	must(t, err)
	defer bus.Close()
	login := bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets/collection/login")
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err = login.GetProperty("org.freedesktop.Secret.Collection.Locked"); err == nil {
			break
		}
	}
	must(t, err)
	return address
}

func start(t testing.TB, daemon *exec.Cmd) {
	must(t, daemon.Start())
	t.Cleanup(func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	})
}

// shortTempDir leaves out the test's name, since a socket's path is limited.
func shortTempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "keyring")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package keystore

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"

	"drydock/internal/fault"
	"drydock/internal/keystore/keystoretest"
)

const endpoint = "https://llm.example/v1"

// newStore can reach the given bus, and never the user's own.
func newStore(t *testing.T, bus string) Store {
	t.Setenv(busVariable, bus)
	t.Setenv("XDG_RUNTIME_DIR", "")
	return Store{Dir: t.TempDir()}
}

func put(t *testing.T, s Store, place Place, key string) entry {
	t.Helper()
	if err := s.Put(t.Context(), Login{Provider: "openai", Endpoint: endpoint, Place: place}, key); err != nil {
		t.Fatal(err)
	}
	entries, err := s.load()
	if err != nil || len(entries) != 1 {
		t.Fatalf("there are %d entries: %v", len(entries), err)
	}
	return entries[0]
}

func wantKey(t *testing.T, s Store, endpoint, want, code string) {
	t.Helper()
	got, err := s.Key(t.Context(), "openai", endpoint)
	if got != want || (err != nil || code != "") && !fault.Is(err, code) {
		t.Errorf("got %q and %v, want %q and the error %q", got, err, want, code)
	}
}

func TestTheKeyringHoldsAKeyForOneEndpoint(t *testing.T) {
	s := newStore(t, keystoretest.StartKeyring(t))
	replaced := put(t, s, BestPlace(t.Context()), "decoy-old")
	current := put(t, s, BestPlace(t.Context()), "decoy-new")
	wantKey(t, s, endpoint, "decoy-new", "")
	listing, _ := os.ReadFile(s.File())
	if bytes.Contains(listing, []byte("decoy")) {
		t.Errorf("the file holds the key: %s", listing)
	}

	edited := Store{Dir: t.TempDir()}
	_ = os.WriteFile(edited.File(), bytes.Replace(listing, []byte(endpoint), []byte("https://other.example"), 1), 0o600)
	wantKey(t, edited, "https://other.example", "", "no_key")

	if err := s.Remove(t.Context(), "openai"); err != nil {
		t.Fatal(err)
	}
	for _, e := range []entry{replaced, current} {
		if left, err := keyring.Get(keyringService, e.account()); !errors.Is(err, keyring.ErrNotFound) {
			t.Errorf("the keyring still has %q: %v", left, err)
		}
	}
}

func TestAKeyringThatIsGoneIsReportedAndCanBeLeft(t *testing.T) {
	s := newStore(t, keystoretest.StartKeyring(t))
	put(t, s, InKeyring, "decoy-old")
	t.Setenv(busVariable, "")
	wantKey(t, s, endpoint, "", "keyring")
	if err := s.Remove(t.Context(), "openai"); !fault.Is(err, "keyring") {
		t.Errorf("a key that is still in the keyring counts as removed: %v", err)
	}
	put(t, s, InFile, "decoy-new")
	wantKey(t, s, endpoint, "decoy-new", "")
}

func TestWithoutAKeyringNothingIsLaunchedOrAwaited(t *testing.T) {
	dir := t.TempDir()
	silent, err := net.Listen("unix", filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	empty := keystoretest.StartBus(t)
	_ = os.WriteFile(filepath.Join(dir, "dbus-launch"), []byte("#!/bin/sh\n: > \"$0.ran\"\n"), 0o755)
	t.Setenv("PATH", dir)
	for _, bus := range []string{"", "autolaunch:", "unix:path=" + dir + "/absent", empty, "unix:path=" + dir + "/s"} {
		s := newStore(t, bus)
		if place := BestPlace(t.Context()); place != InFile {
			t.Errorf("with the bus %q, the place is %s", bus, place)
		}
		if bus != "" {
			continue
		}
		if err := s.Put(t.Context(), Login{Provider: "openai", Endpoint: endpoint, Place: InKeyring}, "decoy"); err == nil || !strings.Contains(err.Error(), "no session bus") {
			t.Errorf("the keyring was asked: %v", err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "dbus-launch.ran")); err == nil {
		t.Error("a bus was launched")
	}
}

func TestTheFileIsPrivateAndHoldsAKeyForOneEndpoint(t *testing.T) {
	s := newStore(t, "")
	put(t, s, InFile, "decoy")
	if info, _ := os.Stat(s.File()); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	wantKey(t, s, endpoint, "decoy", "")
	wantKey(t, s, endpoint+"/other", "", "no_key")
	_ = os.Chmod(s.File(), 0o640)
	wantKey(t, s, endpoint, "", "keys_exposed")
}

func TestADamagedFileIsLeftAsItIs(t *testing.T) {
	s := newStore(t, "")
	for _, content := range []string{`[{"key": decoy`, `[{"provider":"openai","key":"decoy"}]`, ""} {
		_ = os.WriteFile(s.File(), []byte(content), 0o600)
		err := s.Put(t.Context(), Login{Provider: "gemini", Endpoint: endpoint, Place: InFile}, "new")
		if after, _ := os.ReadFile(s.File()); !fault.Is(err, "keys_damaged") || string(after) != content {
			t.Errorf("%q became %q: %v", content, after, err)
		}
	}
}

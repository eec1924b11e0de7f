package keystore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	busVariable = "DBUS_SESSION_BUS_ADDRESS"
	busTimeout  = 5 * time.Second
)

// reachKeyring checks that a Secret Service answers on a bus that is already running.
func reachKeyring(ctx context.Context) error {
	address := busAddress()
	if address == "" {
		return errors.New("there is no session bus")
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("the session bus does not answer: %w", err)
	}
	defer bus.Close()
	service := bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets")
	if err := service.CallWithContext(ctx, "org.freedesktop.DBus.Peer.Ping", 0).Err; err != nil {
		return fmt.Errorf("no Secret Service answers: %w", err)
	}
	// The library looks nowhere else before it launches a bus of its own.
	return os.Setenv(busVariable, address)
}

// busAddress accepts only a local socket: other kinds start a program, or would
// send the key over the network in the clear.
func busAddress() string {
	for address := range strings.SplitSeq(os.Getenv(busVariable), ";") {
		if strings.HasPrefix(address, "unix:") {
			return address
		}
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); os.Getenv(busVariable) == "" && filepath.IsAbs(dir) {
		return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
	}
	return ""
}

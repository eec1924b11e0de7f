//go:build !linux

package keystore

import (
	"context"
	"errors"
	"runtime"
)

// reachKeyring has nothing to find on macOS, whose keychain needs no bus.
func reachKeyring(context.Context) error {
	if runtime.GOOS != "darwin" {
		return errors.New("no keyring is known on this system")
	}
	return nil
}

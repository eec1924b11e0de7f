//go:build !linux

package limit

import (
	"errors"

	"drydock/internal/policy"
)

// Watchdog exists only on Linux, as sandboxes do.
type Watchdog struct{}

// Watch always fails.
func Watch(Subject, policy.Limits) (*Watchdog, error) { return nil, errors.ErrUnsupported }

// HasCgroup is false.
func (*Watchdog) HasCgroup() bool { return false }

// CommandStarts does nothing.
func (*Watchdog) CommandStarts() {}

// CommandEnded does nothing.
func (*Watchdog) CommandEnded() {}

// Verdict always fails.
func (*Watchdog) Verdict() (Breach, error) { return Breach{}, errors.ErrUnsupported }

// Stop does nothing.
func (*Watchdog) Stop() {}

func availableMemory() int64 { return 0 }

//go:build !linux

package sandbox

import (
	"context"
	"runtime"

	"drydock/internal/fault"
	"drydock/internal/sandbox/wire"
)

// RunInitIfAsked does nothing: only Linux has a sandbox.
func RunInitIfAsked() {}

func checkHost() error { return noSandbox("it needs Linux, and this is " + runtime.GOOS) }

func launch(context.Context, string, wire.Setup) (*initProcess, error) {
	return nil, checkHost()
}

func noSandbox(cause string) error {
	return fault.New("no_sandbox", "cannot start the sandbox: %s", cause).WithFix("Run Drydock in a Linux virtual machine.")
}

// Package attempt does the work of a run: one worker on one task, or the checks
// on one commit. It holds no state and asks the user nothing; for both it calls
// the Manager, which may be on another machine.
package attempt

import (
	"context"
	"fmt"

	"drydock/internal/event"
)

// Manager is all that work knows of its run. Every argument and result is
// plain data. An error from any call ends the work.
type Manager interface {
	// Record stores an event. What it announces must not happen if that fails.
	Record(ctx context.Context, payload event.Payload) error
	// Ask returns the user's choice at a gate, asking them if it is not settled.
	Ask(ctx context.Context, question event.Question) (event.Choice, error)
	// Reserve checks a model request against the budget, and returns how many
	// output tokens it may use.
	Reserve(ctx context.Context, request Reservation) (int, error)
	// Guidance returns the user's advice that arrived since the last call.
	Guidance(ctx context.Context) ([]string, error)
	// Dependencies tells how the downloads of a sandbox on the commit relate to the project.
	Dependencies(ctx context.Context, commit string) (Dependencies, error)
}

// Reservation is the expected size and price of one model request.
type Reservation struct {
	// Call numbers the requests of an attempt that makes several at once. Each is held
	// until a reservation with Done comes. Call 0 is held until it is metered.
	Call int
	Done bool

	InputTokens, OutputTokens int
	// Prices are US dollars per million tokens.
	InputPrice, OutputPrice float64
}

// Notify records a notice for the user.
func Notify(ctx context.Context, m Manager, format string, args ...any) error {
	return m.Record(ctx, event.Notice{Message: fmt.Sprintf(format, args...)})
}

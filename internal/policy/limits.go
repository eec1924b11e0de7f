package policy

import (
	"fmt"
	"time"
)

// Defaults and size limits. docs/commands.md states them.
const (
	DefaultRetries        = 3
	DefaultTimeout        = 10 * time.Minute
	DefaultEnvironmentsGB = 20
	DefaultRememberDays   = 30
	DefaultOutputDays     = 30
	DefaultOutputMB       = 1024
	MaxPromptBytes        = 1 << 20
	MaxImageBytes         = 20 << 20
	MaxConfigBytes        = 1 << 20
)

// Limits bound one run.
type Limits struct {
	Retries int `json:"retries"`
	// Timeout bounds each command. Zero means DefaultTimeout, and none while
	// the user works with the program.
	Timeout Duration `json:"timeout"`
	// MaxCost and MaxTokens are the budget. Zero means no cap.
	MaxCost   float64 `json:"max_cost,omitempty"`
	MaxTokens int64   `json:"max_tokens,omitempty"`
}

// Duration is a time span that reads and writes as text, such as "10m".
type Duration struct{ time.Duration }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(data []byte) error {
	parsed, err := time.ParseDuration(string(data))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a time span such as \"90s\" or \"10m\"", data)
	}
	d.Duration = parsed
	return nil
}

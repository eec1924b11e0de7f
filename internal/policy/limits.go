package policy

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Defaults and size limits. docs/limits.md and docs/configuration.md state them.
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

// Limits bound one run. Apart from Retries, zero means the default: nothing is unbounded.
type Limits struct {
	Retries int `json:"retries" toml:"retries"`

	// The budget is shared by the whole run. A step is one model request.
	MaxCost   float64  `json:"max_cost,omitempty" toml:"max_cost"`
	MaxTokens int64    `json:"max_tokens,omitempty" toml:"max_tokens"`
	MaxSteps  int64    `json:"max_steps,omitempty" toml:"max_steps"`
	MaxTime   Duration `json:"max_time,omitzero" toml:"max_time"`

	// The rest bound each command. The default Timeout does not hold while the
	// user works with the program.
	Timeout      Duration `json:"timeout,omitzero" toml:"timeout"`
	MaxProcesses int64    `json:"max_processes,omitempty" toml:"max_processes"`
	MaxMemory    Size     `json:"max_memory,omitempty" toml:"max_memory"`
	MaxDisk      Size     `json:"max_disk,omitempty" toml:"max_disk"`
	MaxOutput    Size     `json:"max_output,omitempty" toml:"max_output"`
}

// With returns the limits with those that are set in over. Retries stays.
func (l Limits) With(over Limits) Limits {
	return Limits{
		Retries: l.Retries,
		MaxCost: cmp.Or(over.MaxCost, l.MaxCost), MaxTokens: cmp.Or(over.MaxTokens, l.MaxTokens),
		MaxSteps: cmp.Or(over.MaxSteps, l.MaxSteps), MaxTime: cmp.Or(over.MaxTime, l.MaxTime),
		Timeout: cmp.Or(over.Timeout, l.Timeout), MaxProcesses: cmp.Or(over.MaxProcesses, l.MaxProcesses),
		MaxMemory: cmp.Or(over.MaxMemory, l.MaxMemory), MaxDisk: cmp.Or(over.MaxDisk, l.MaxDisk), MaxOutput: cmp.Or(over.MaxOutput, l.MaxOutput),
	}
}

// InForce fills in the defaults. Those of Timeout and MaxMemory depend on the
// command and the machine, and stay zero.
func (l Limits) InForce() Limits {
	return Limits{
		Retries: l.Retries, MaxCost: 10, MaxTokens: 20_000_000, MaxSteps: 500,
		// Whoever allows a command more time does not want the run to end first.
		MaxTime:      Duration{max(2*time.Hour, 4*min(l.Timeout.Duration, math.MaxInt64/4))},
		MaxProcesses: 4096, MaxDisk: 20 * humanize.GByte, MaxOutput: humanize.GByte,
	}.With(l)
}

// Duration is a time span that reads and writes as text, such as "10m".
type Duration struct{ time.Duration }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(data []byte) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(string(data), " ", ""))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a time span such as \"90s\" or \"10m\"", data)
	}
	d.Duration = parsed
	return nil
}

// Size is a number of bytes that reads as text, such as "500MB" or "2GiB".
type Size int64

func (s Size) String() string { return humanize.Bytes(uint64(s)) }

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%dB", int64(s)), nil }

// UnmarshalText implements encoding.TextUnmarshaler. It wants a unit, since a
// bare number is more often meant as megabytes than as bytes.
func (s *Size) UnmarshalText(data []byte) error {
	parsed, err := humanize.ParseBytes(string(data))
	if err != nil || parsed > math.MaxInt64 || strings.Contains(string(data), ",") || strings.Trim(string(data), "0123456789. ") == "" {
		return fmt.Errorf("%q is not a size such as \"500MB\" or \"2GB\"", data)
	}
	*s = Size(parsed)
	return nil
}

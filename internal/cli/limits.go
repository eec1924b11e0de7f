package cli

import (
	"errors"
	"math"
	"strconv"

	"github.com/spf13/pflag"

	"drydock/internal/policy"
)

// limit is a flag whose value must be above zero, since zero stands for the default.
type limit[T comparable] struct {
	value *T
	parse func(string) (T, error)
}

func (l limit[T]) Set(text string) error {
	var zero T
	value, err := l.parse(text)
	if err == nil && value == zero {
		err = errAboveZero
	}
	*l.value = value
	return err
}

func (limit[T]) String() string { return "" }
func (limit[T]) Type() string   { return "limit" }

var errAboveZero = errors.New("it must be a number above zero")

func count(value *int64) pflag.Value {
	return limit[int64]{value, func(text string) (int64, error) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n > 0 {
			return n, nil
		}
		return 0, errAboveZero
	}}
}

func dollars(value *float64) pflag.Value {
	return limit[float64]{value, func(text string) (float64, error) {
		if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && !math.IsInf(n, 0) {
			return n, nil
		}
		return 0, errAboveZero
	}}
}

func span(value *policy.Duration) pflag.Value {
	return limit[policy.Duration]{value, func(text string) (d policy.Duration, err error) { err = d.UnmarshalText([]byte(text)); return d, err }}
}

func size(value *policy.Size) pflag.Value {
	return limit[policy.Size]{value, func(text string) (s policy.Size, err error) { err = s.UnmarshalText([]byte(text)); return s, err }}
}

func addCommandLimits(set *pflag.FlagSet, limits *policy.Limits) {
	set.Var(span(&limits.Timeout), "timeout", "end each command after this `TIME` (default 10m, and none while you use the program)")
	set.Var(count(&limits.MaxProcesses), "max-processes", "end a command that has more than `N` processes and threads (default 4096)")
	set.Var(size(&limits.MaxMemory), "max-memory", "end a command that uses more than this `SIZE` of memory (default 3/4 of the machine's)")
	set.Var(size(&limits.MaxDisk), "max-disk", "end a command that adds more than this `SIZE` of files (default 20GB)")
	set.Var(size(&limits.MaxOutput), "max-output", "end a command that prints more than this `SIZE` (default 1GB)")
}

func addBudget(set *pflag.FlagSet, limits *policy.Limits) {
	set.IntVar(&limits.Retries, "retries", policy.DefaultRetries, "send a failure back to the model up to `N` times")
	set.Var(dollars(&limits.MaxCost), "max-cost", "spend at most this many `USD` (default 10)")
	set.Var(count(&limits.MaxTokens), "max-tokens", "use at most `N` tokens, in and out (default 20000000)")
	set.Var(count(&limits.MaxSteps), "max-steps", "make at most `N` model requests (default 500)")
	set.Var(span(&limits.MaxTime), "max-time", "work for at most this `TIME` in all (default 2h)")
}

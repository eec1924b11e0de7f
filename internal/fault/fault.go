// Package fault holds errors that are written for the user: each names its
// cause and the way out.
package fault

import (
	"errors"
	"fmt"
	"syscall"
)

// Error is a failure that the user can act on.
type Error struct {
	// Code is a stable name for programs, such as "no_key".
	Code string
	// Cause says what failed, and on what.
	Cause string
	// Fix says what to try next. It may span lines.
	Fix string
	// Usage marks wrong usage or configuration, which has its own exit code.
	Usage bool

	wrapped error
}

// New returns a failure with the given code. The format may wrap with %w.
func New(code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Cause: cause.Error(), wrapped: cause}
}

// Usage is New for wrong usage or configuration.
func Usage(code, format string, args ...any) *Error {
	e := New(code, format, args...)
	e.Usage = true
	return e
}

// WithFix sets the way out and returns e.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Cause }

func (e *Error) Unwrap() error { return e.wrapped }

// Explain describes any error for the user. The cause keeps the context that
// callers added by wrapping.
func Explain(err error) Error {
	explained := Error{Code: "internal", Cause: err.Error(), wrapped: err}
	if known, ok := errors.AsType[*Error](err); ok {
		explained.Code, explained.Fix, explained.Usage = known.Code, known.Fix, known.Usage
	}
	// Any write can meet a full disk, so it is recognised here and not at each one.
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		explained.Code, explained.Usage = "disk_full", false
		explained.Fix = "The disk is full. Free some space, or set DRYDOCK_HOME to a folder on another disk, and try again."
	}
	return explained
}

// Is reports whether err is explained by the given code.
func Is(err error, code string) bool {
	return err != nil && Explain(err).Code == code
}

package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/lang/diag"
)

// ErrReported ends a command with status 1 when the reason has already been printed.
var ErrReported = errors.New("failed")

type usageError struct{ error }

func (m usageError) Unwrap() error { return m.error }

// NewUsageError marks an error as a usage error, for which the tool exits with status 2.
func NewUsageError(err error) error { return usageError{err} }

// IsUsageError reports whether [NewUsageError] has marked an error.
func IsUsageError(err error) bool { return errors.As(err, new(usageError)) }

// WithHint adds the next step to an error.
func WithHint(err error, text string) error { return hint.Wrap(err, text) }

type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

// WithExitStatus gives an error a specific exit status, for a Buildkite step to act on.
func WithExitStatus(status int, err error) error { return exitError{err, status} }

// reportError prints err and its hint, and returns the exit status.
func reportError(stderr io.Writer, name string, err error) int {
	if err == nil {
		return 0
	}
	if !errors.Is(err, ErrReported) {
		fmt.Fprintf(stderr, "%s: %s\n", name, diag.ToPrintable(err.Error()))
	}
	nextStep := hint.Get(err)
	if nextStep != "" {
		fmt.Fprintf(stderr, "%s: hint: %s\n", name, diag.ToPrintable(nextStep))
	}
	if e, ok := errors.AsType[exitError](err); ok {
		return e.status
	}
	if !IsUsageError(err) {
		return 1
	}
	if nextStep == "" {
		fmt.Fprintf(stderr, "%s: hint: see %s --help\n", name, name)
	}
	return 2
}

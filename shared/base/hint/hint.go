// Package hint attaches a suggested next step to an error, separately from its message.
package hint

import "errors"

// An Error has a suggested next step, which the command line prints below the message.
type Error interface {
	error
	// Hint returns the next step, or "" if none is known.
	Hint() string
}

type wrapper struct {
	error
	text string
}

func (w wrapper) Unwrap() error { return w.error }

func (w wrapper) Hint() string { return w.text }

// Wrap returns err with text as its hint.
func Wrap(err error, text string) error { return wrapper{err, text} }

// Get returns the outermost non-empty hint in the chain of err, or "".
func Get(err error) string {
	hinted, ok := errors.AsType[Error](err)
	if !ok {
		return ""
	}
	if text := hinted.Hint(); text != "" {
		return text
	}
	return Get(errors.Unwrap(hinted))
}

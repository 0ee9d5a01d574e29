package source

import (
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

// An ErrorKind is the reason that a source cannot be used. It is the suffix of the diagnostic code.
type ErrorKind string

// Only Unavailable may succeed on a retry.
const (
	Missing     ErrorKind = "missing"     // the source does not exist, or access is denied
	Differs     ErrorKind = "differs"     // the files differ from the lock
	Unsafe      ErrorKind = "unsafe"      // a safety check failed
	Unavailable ErrorKind = "unavailable" // the network or the disk failed, or Options.Offline prevented a download
)

// An Error is a failure to fetch or verify the source of Uses.
type Error struct {
	Kind     ErrorKind
	Uses     string
	Err      error
	NextStep string
}

func (e *Error) Error() string { return e.Uses + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Hint returns e.NextStep.
func (e *Error) Hint() string { return e.NextStep }

// IsOutage reports whether a later retry could succeed after err.
func IsOutage(err error) bool {
	sourceErr, ok := errors.AsType[*Error](err)
	return ok && sourceErr.Kind == Unavailable
}

var errOffline = errors.New("the source is not in the cache or a mirror, and --offline forbids fetching it")

// getErrorKind returns the kind of any error, or "" for nil.
func getErrorKind(err error) ErrorKind {
	if sourceErr, ok := errors.AsType[*Error](classifyError("", err)); ok {
		return sourceErr.Kind
	}
	return ""
}

// classifyError converts a non-nil err to an *[Error] about uses.
func classifyError(uses string, err error) error {
	if err == nil {
		return nil
	}
	result := Error{Kind: Unavailable, Err: err}
	sourceErr, isClassified := errors.AsType[*Error](err)
	staleErr, isStale := errors.AsType[*treecache.StaleError](err)
	_, isUnsafe := errors.AsType[*filetree.UnsafeError](err)
	switch {
	case isClassified:
		result = *sourceErr
	case isStale:
		result.Kind = Differs
		result.NextStep = fmt.Sprintf("delete %s, and it will be fetched again", staleErr.Dir)
	case isUnsafe || errors.Is(err, gitfetch.ErrRefused):
		result.Kind = Unsafe
	case errors.Is(err, gitfetch.ErrNotFound):
		result.Kind = Missing
	case errors.Is(err, errOffline):
		result.NextStep = "run once without --offline"
	}
	result.Uses = uses
	return &result
}

func newMismatchError(format string, args ...any) *Error {
	return &Error{Kind: Differs, Err: fmt.Errorf("tree differs from the lock: "+format, args...)}
}

func newDigestMismatchError(expected, actual string) *Error {
	return newMismatchError("expected %s, got %s", filetree.AbbreviateDigest(expected), filetree.AbbreviateDigest(actual))
}

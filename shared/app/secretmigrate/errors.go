package secretmigrate

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gha-project/gha/shared/base/hint"
)

// A conflictError reports a key that already exists, or that two secrets map to.
type conflictError struct{ error }

func (e conflictError) Unwrap() error { return e.error }

func newConflictError(err error, hintText string) error {
	return conflictError{hint.Wrap(err, hintText)}
}

func classifyError(err error) Outcome {
	if _, isConflict := errors.AsType[conflictError](err); isConflict {
		return Conflict
	}
	return Failed
}

// recordError adds err, which can be nil, to the result. The first error determines the outcome.
func (t *task) recordError(err error) {
	switch {
	case err == nil:
	case t.Error != "":
		t.Error += "; " + err.Error()
	default:
		t.Outcome, t.Error, t.Hint = classifyError(err), err.Error(), hint.Get(err)
	}
}

// formatTruncatedList joins the first items, for a message.
func formatTruncatedList(items []string) string {
	const maxItems = 5
	if len(items) > maxItems {
		return strings.Join(items[:maxItems], ", ") + " and more"
	}
	return strings.Join(items, ", ")
}

// A statusError is an unsuccessful HTTP response.
type statusError struct {
	service string
	status  int
	message string
}

func (e *statusError) Error() string {
	if e.message == "" {
		return fmt.Sprintf("%s answered %d %s", e.service, e.status, http.StatusText(e.status))
	}
	return fmt.Sprintf("%s answered %d: %.300s", e.service, e.status, e.message)
}

func isNotFound(err error) bool {
	statusErr, ok := errors.AsType[*statusError](err)
	return ok && statusErr.status == http.StatusNotFound
}

// wrapAPIError prefixes err with operation, and adds accessHint if missing access could be the cause.
func wrapAPIError(err error, operation, accessHint string) error {
	err = fmt.Errorf("%s: %w", operation, err)
	if statusErr, ok := errors.AsType[*statusError](err); ok && statusErr.status >= http.StatusUnauthorized && statusErr.status <= http.StatusNotFound {
		return hint.Wrap(err, accessHint)
	}
	return err
}

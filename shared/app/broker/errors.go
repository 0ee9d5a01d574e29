package broker

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/gha-project/gha/shared/lang/permissions"
)

// A DeniedError is a decision against a request. Any other error is an outage, which a retry may resolve.
type DeniedError struct {
	Reason  string `json:"reason"` // a stable code
	Message string `json:"message"`
}

func (e *DeniedError) Error() string { return e.Message }

// The values of [DeniedError.Reason], besides those of [permissions.DenialReason].
const (
	reasonRequest      = "request"
	reasonIdentity     = "identity"
	reasonPipeline     = "pipeline"
	reasonRepository   = "repository"
	reasonNotRunning   = "not-running"
	reasonCommit       = "commit"
	reasonStep         = "step"
	reasonWorkflow     = "workflow"
	reasonPermissions  = "permissions"
	reasonInstallation = "installation"
	reasonRate         = "rate"
	reasonOutage       = "outage"
)

func newDeniedError(reason, format string, args ...any) error {
	return &DeniedError{reason, fmt.Sprintf(format, args...)}
}

// classifyError returns the HTTP status and the response body for err. The body is nil if err is.
func classifyError(err error) (status int, body *DeniedError) {
	if rule, ok := errors.AsType[permissions.DenialReason](err); ok {
		return http.StatusForbidden, &DeniedError{string(rule), rule.Error() + ": " + rule.GetHelp()}
	}
	denied, isDenied := errors.AsType[*DeniedError](err)
	switch {
	case err == nil:
		return http.StatusOK, nil
	case !isDenied:
		return http.StatusServiceUnavailable, &DeniedError{reasonOutage, err.Error()}
	case denied.Reason == reasonIdentity:
		return http.StatusUnauthorized, denied
	case denied.Reason == reasonRequest:
		return http.StatusBadRequest, denied
	case denied.Reason == reasonRate:
		return http.StatusTooManyRequests, denied
	}
	return http.StatusForbidden, denied
}

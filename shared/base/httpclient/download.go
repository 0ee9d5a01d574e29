package httpclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
)

// stallTimeout is how long a download may receive no data.
const stallTimeout = time.Minute

var downloadPolicy = retry.Policy{MaxAttempts: 4, InitialDelay: 375 * time.Millisecond, Jitter: 1.0 / 3}

// A StatusError reports a response with a status other than 200.
type StatusError struct {
	Host          string
	Code          int
	IsRateLimited bool
}

func (e *StatusError) Error() string {
	if e.IsRateLimited {
		return fmt.Sprintf("%s returned %d: rate limit exceeded", e.Host, e.Code)
	}
	return fmt.Sprintf("%s returned %d %s", e.Host, e.Code, http.StatusText(e.Code))
}

// IsTransient reports whether the same request might succeed later.
func (e *StatusError) IsTransient() bool {
	return e.IsRateLimited || e.Code >= http.StatusInternalServerError || e.Code == http.StatusRequestTimeout
}

// Download sends request, which must be idempotent, and calls read with each response
// that has status 200 until read succeeds. An error from read is retried only if the
// response body ended or failed. Any other status is a *[StatusError].
func Download(client *http.Client, request *http.Request, read func(*http.Response) error) error {
	return retry.Do(request.Context(), downloadPolicy, func() error { return attemptDownload(client, request, read) })
}

func attemptDownload(client *http.Client, request *http.Request, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(request.Context())
	defer cancel(nil)
	stallTimer := time.AfterFunc(stallTimeout, func() {
		cancel(fmt.Errorf("%s sent no data for %v", request.URL.Host, stallTimeout))
	})
	defer stallTimer.Stop()
	attempt, err := cloneRequest(ctx, request)
	if err != nil {
		return retry.Permanent(err)
	}
	response, err := client.Do(attempt)
	if isPermanentFailure(err) {
		return retry.Permanent(err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return classifyStatus(response)
	}
	body := &monitoredBody{ReadCloser: response.Body, stallTimer: stallTimer}
	response.Body = body
	switch err := read(response); {
	case err == nil:
		_, _ = io.CopyN(io.Discard, body, 4096) // a connection is reused only after EOF
		return nil
	case body.hasEnded:
		return err
	default:
		return retry.Permanent(err)
	}
}

// classifyStatus returns the *[StatusError] of response, marked for [retry.Do].
func classifyStatus(response *http.Response) error {
	delay, _ := ParseRetryAfter(response.Header)
	isQuotaExhausted := delay > 0 || response.Header.Get("X-RateLimit-Remaining") == "0"
	err := &StatusError{
		Host: response.Request.URL.Host,
		Code: response.StatusCode,
		IsRateLimited: response.StatusCode == http.StatusTooManyRequests ||
			response.StatusCode == http.StatusForbidden && isQuotaExhausted,
	}
	switch {
	case !err.IsTransient():
		return retry.Permanent(err)
	case delay > 0:
		return retry.After(delay, err)
	}
	return err
}

// A monitoredBody resets stallTimer on each read, and records whether the body has ended or failed.
type monitoredBody struct {
	io.ReadCloser
	stallTimer *time.Timer
	hasEnded   bool
}

func (b *monitoredBody) Read(buffer []byte) (int, error) {
	byteCount, err := b.ReadCloser.Read(buffer)
	b.stallTimer.Reset(stallTimeout)
	b.hasEnded = err != nil && byteCount == 0
	return byteCount, err
}

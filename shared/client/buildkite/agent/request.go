package agent

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
)

const (
	requestTimeout   = 15 * time.Second
	maxResponseBytes = 64 << 20
)

// A StatusError is a response from Buildkite whose status is not 2xx.
type StatusError = agentcli.StatusError

// GetStatusCode returns the HTTP status code in err's chain, or 0 if there is none.
func GetStatusCode(err error) int {
	if statusErr, ok := errors.AsType[*StatusError](err); ok {
		return statusErr.Status
	}
	return 0
}

// RetryTransient calls operation, which must be idempotent, up to five times while it fails with
// a transport error, 429 or 5xx. It applies a Retry-After header of up to one minute.
func RetryTransient(ctx context.Context, operation func() error) error {
	policy := retry.Policy{MaxAttempts: 5, InitialDelay: 500 * time.Millisecond, IsRetryable: isTransient}
	return retry.Do(ctx, policy, func() error { return applyRetryAfter(operation(), 0) })
}

func isTransient(err error) bool {
	_, isTransportError := errors.AsType[*url.Error](err)
	return isTransportError || GetStatusCode(err) == http.StatusTooManyRequests || GetStatusCode(err) >= http.StatusInternalServerError
}

// applyRetryAfter marks err with the delay that the server requested, raised to minDelay.
func applyRetryAfter(err error, minDelay time.Duration) error {
	if statusErr, ok := errors.AsType[*StatusError](err); ok && statusErr.RetryAfter != nil {
		return retry.After(max(*statusErr.RetryAfter, minDelay), err)
	}
	return err
}

// A jsonRequest is an HTTP request with JSON bodies. It follows no redirect.
type jsonRequest struct {
	method        string
	url           string
	authorization string
	transport     http.RoundTripper // nil selects the shared transport
}

// send makes one attempt. body and result are nil if the request or the response has no content.
func (r jsonRequest) send(ctx context.Context, body, result any) (err error) {
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body, json.Deterministic(true)); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	if r.authorization != "" {
		request.Header.Set("Authorization", r.authorization)
	}
	response, err := httpclient.New(httpclient.Options{Transport: r.transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content := io.LimitReader(response.Body, maxResponseBytes)
	if response.StatusCode/100 != 2 {
		return newStatusError(response, content)
	}
	if result != nil && json.UnmarshalRead(content, result) != nil {
		return errors.New("the response is not the expected JSON") // the decoder's error could quote a token
	}
	return nil
}

func newStatusError(response *http.Response, content io.Reader) *StatusError {
	var details struct {
		Message string `json:"message"`
	}
	_ = json.UnmarshalRead(content, &details) // the message is optional
	statusErr := &StatusError{Status: response.StatusCode, Text: http.StatusText(response.StatusCode), Message: details.Message}
	if delay, ok := httpclient.ParseRetryAfter(response.Header); ok {
		statusErr.RetryAfter = &delay
	}
	return statusErr
}

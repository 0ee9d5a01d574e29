package httpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
)

const (
	maxRateLimitRetries = 8
	initialBackoff      = 250 * time.Millisecond
	maxRateLimitDelay   = 65 * time.Minute // GitHub's quota is hourly
	requestTimeout      = time.Minute
	maxResponseBytes    = 32 << 20
)

var (
	errRateLimitExceeded = errors.New("rate limit exceeded")
	errServerFailure     = errors.New("server returned a 5xx status")
)

// A RateLimiter is a rate limiter that blocks all its callers until a shared time.
type RateLimiter struct {
	mutex        sync.Mutex
	blockedUntil time.Time
}

// blockFor blocks callers for at least delay, and reports whether they were unblocked before.
func (g *RateLimiter) blockFor(delay time.Duration) (wasUnblocked bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	now := time.Now()
	wasUnblocked = !now.Before(g.blockedUntil)
	if until := now.Add(delay); until.After(g.blockedUntil) {
		g.blockedUntil = until
	}
	return wasUnblocked
}

// Wait blocks until the caller may proceed, and then blocks other callers for interval.
func (g *RateLimiter) Wait(ctx context.Context, interval time.Duration) error {
	for {
		g.mutex.Lock()
		delay := time.Until(g.blockedUntil)
		if delay <= 0 {
			g.blockedUntil = time.Now().Add(interval)
			g.mutex.Unlock()
			return nil
		}
		g.mutex.Unlock()
		if err := retry.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// A rateLimitedTransport obeys one service's rate limits for all its callers, and retries GET requests.
// It retries other methods only after a rate limit: after any other failure the write may have happened.
type rateLimitedTransport struct {
	next        http.RoundTripper
	onRateLimit func(host string, delay time.Duration)
	limiter     RateLimiter
}

// NewRateLimited returns a client for one API, with [SameOriginRedirects]. It calls onRateLimit
// when a rate limit starts to delay requests. A nil transport selects the shared one.
func NewRateLimited(transport http.RoundTripper, onRateLimit func(host string, delay time.Duration)) *http.Client {
	if transport == nil {
		transport = getSharedTransport()
	}
	return New(Options{Redirects: SameOriginRedirects, Transport: &rateLimitedTransport{next: transport, onRateLimit: onRateLimit}})
}

func (t *rateLimitedTransport) RoundTrip(request *http.Request) (response *http.Response, err error) {
	policy := retry.Policy{
		MaxAttempts:  4,
		InitialDelay: initialBackoff,
		IsRetryable: func(err error) bool {
			return request.Method == http.MethodGet && !isPermanentFailure(err) && !errors.Is(err, errRateLimitExceeded)
		},
	}
	err = retry.Do(request.Context(), policy, func() (err error) {
		response, err = t.sendWithinRateLimit(request) //nolint:bodyclose // the body is already in memory
		if err == nil && response.StatusCode >= http.StatusInternalServerError {
			return errServerFailure
		}
		return err
	})
	if err != nil && !errors.Is(err, errServerFailure) {
		return nil, err
	}
	return response, nil
}

// sendWithinRateLimit returns the first response that is not a rate limit rejection.
func (t *rateLimitedTransport) sendWithinRateLimit(request *http.Request) (*http.Response, error) {
	for rejectionCount := 0; ; rejectionCount++ {
		if err := t.limiter.Wait(request.Context(), 0); err != nil {
			return nil, err
		}
		response, body, err := t.sendRequest(request)
		if err != nil {
			return nil, err
		}
		delay, isRejected := parseRateLimit(response, body, rejectionCount)
		if isRejected && (rejectionCount == maxRateLimitRetries || delay > maxRateLimitDelay) {
			return nil, errRateLimitExceeded
		}
		if delay > 0 && delay <= maxRateLimitDelay && t.limiter.blockFor(delay) {
			t.onRateLimit(request.URL.Host, delay)
		}
		if !isRejected {
			return response, nil
		}
	}
}

// sendRequest buffers the response body, so that a truncated body can be retried.
func (t *rateLimitedTransport) sendRequest(request *http.Request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	attempt, err := cloneRequest(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	response, err := t.next.RoundTrip(attempt)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err != nil {
		return nil, nil, fmt.Errorf("read response body: %w", err)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, body, nil
}

// parseRateLimit returns the delay before the next request, and whether a rate limit rejected this one.
// rejectionCount is the number of earlier rejections of the same request.
func parseRateLimit(response *http.Response, body []byte, rejectionCount int) (delay time.Duration, isRejected bool) {
	delay, hasReset := parseResetHeaders(response.Header)
	if response.StatusCode != http.StatusForbidden && response.StatusCode != http.StatusTooManyRequests {
		return delay, false
	}
	retryAfter, hasRetryAfter := ParseRetryAfter(response.Header)
	switch {
	case hasReset || hasRetryAfter:
		return max(delay, retryAfter, initialBackoff<<rejectionCount), true
	case response.StatusCode == http.StatusTooManyRequests || bytes.Contains(body, []byte("secondary rate limit")):
		return time.Minute << rejectionCount, true // GitHub's documented backoff when no header gives a delay
	}
	return 0, false
}

// parseResetHeaders returns the time until every exhausted quota resets. It reports false if none is exhausted.
func parseResetHeaders(header http.Header) (delay time.Duration, ok bool) {
	for _, prefix := range []string{"X-RateLimit", "RateLimit", "RateLimit-User"} {
		reset, err := strconv.ParseUint(header.Get(prefix+"-Reset"), 10, 32)
		if err != nil || header.Get(prefix+"-Remaining") != "0" {
			continue
		}
		seconds := int64(reset)
		if prefix == "X-RateLimit" { // GitHub sends a Unix time, and Buildkite a number of seconds
			seconds -= getServerTime(header).Unix() - 1
		}
		delay = max(delay, time.Duration(seconds)*time.Second)
		ok = true
	}
	return delay, ok
}

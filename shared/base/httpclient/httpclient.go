// Package httpclient creates HTTP clients and retries their requests.
//
// [New] returns a client with an explicit redirect policy. [Download] retries a
// transfer that fails or stalls. [NewRateLimited] returns a client that obeys an
// API's rate limits. The standard library applies HTTPS_PROXY and SSL_CERT_FILE.
package httpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Options configure [New]. The zero value follows no redirect and has no timeout.
type Options struct {
	Redirects RedirectPolicy
	// Transport defaults to a connection pool that all clients share.
	Transport http.RoundTripper
	// Timeout limits each request, including the read of its response body.
	Timeout time.Duration
}

var getSharedTransport = sync.OnceValue(func() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	return transport
})

// New returns a client. It is cheap enough to call for each request.
func New(options Options) *http.Client {
	transport := options.Transport
	if transport == nil {
		transport = getSharedTransport()
	}
	client := &http.Client{Transport: redirectGuard{options.Redirects, transport}, Timeout: options.Timeout}
	if options.Redirects == NoRedirects {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return client
}

// ParseRetryAfter returns the delay in a Retry-After header, which is a number of seconds or a date.
// It reports false if the header is absent or malformed.
func ParseRetryAfter(header http.Header) (delay time.Duration, ok bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(date.Sub(getServerTime(header)), 0), true
	}
	return 0, false
}

// getServerTime returns the Date of a response, so that a skewed local clock does not change a delay.
func getServerTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

// isPermanentFailure reports whether a request that failed with err would fail again.
func isPermanentFailure(err error) bool {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isRedirect := errors.AsType[*RedirectError](err)
	return isUntrusted || isRedirect
}

// cloneRequest returns a copy of request with an unread body, for one attempt.
func cloneRequest(ctx context.Context, request *http.Request) (clone *http.Request, err error) {
	clone = request.Clone(ctx)
	if request.GetBody != nil {
		clone.Body, err = request.GetBody()
	}
	return clone, err
}

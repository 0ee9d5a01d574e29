package httpclient

import "net/http"

// A RedirectPolicy selects the redirects that a client follows.
type RedirectPolicy int

const (
	// NoRedirects returns a 3xx response to the caller. Use it for requests that carry a credential.
	NoRedirects RedirectPolicy = iota
	// SameOriginRedirects follows redirects of a GET request that keep its scheme and host,
	// as GitHub sends for a renamed repository.
	SameOriginRedirects
	// SecureRedirects also follows redirects of a GET request to any HTTPS URL.
	SecureRedirects
)

const maxRedirectCount = 5

// A RedirectError reports a redirect that the [RedirectPolicy] does not allow.
type RedirectError struct {
	// Target has no credentials and no query, which may hold a signature.
	Target string
}

func (e *RedirectError) Error() string { return "refusing to follow a redirect to " + e.Target }

// A redirectGuard enforces a policy in the transport, because go-github accepts a transport but no http.Client.
type redirectGuard struct {
	policy RedirectPolicy
	next   http.RoundTripper
}

func (g redirectGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response != nil && !g.policy.allowsRedirect(request) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, &RedirectError{Target: request.URL.Scheme + "://" + request.URL.Host + request.URL.EscapedPath()}
	}
	return g.next.RoundTrip(request)
}

func (p RedirectPolicy) allowsRedirect(request *http.Request) bool {
	original, redirectCount := request, 0
	for original.Response != nil {
		original = original.Response.Request
		redirectCount++
	}
	if p == NoRedirects || original.Method != http.MethodGet || redirectCount > maxRedirectCount {
		return false
	}
	isSameOrigin := request.URL.Scheme == original.URL.Scheme && request.URL.Host == original.URL.Host
	return isSameOrigin || p == SecureRedirects && request.URL.Scheme == "https"
}

package httpclient

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

// A fakeTransport responds to requests in memory.
type fakeTransport func(*http.Request) (status int, header http.Header, body io.Reader)

func (f fakeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	status, header, body := f(request)
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(body), Request: request}, nil
}

func newRequest(t *testing.T, method, url string) *http.Request {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("body"))
	if err != nil {
		t.Fatal(err)
	}
	return request
}

func TestNew_EnforcesRedirectPolicy(t *testing.T) {
	withPolicy := func(policy RedirectPolicy) func(http.RoundTripper) *http.Client {
		return func(transport http.RoundTripper) *http.Client {
			return New(Options{Redirects: policy, Transport: transport})
		}
	}
	// go-github puts the transport into a client of its own, which has the default CheckRedirect.
	transportOnly := func(transport http.RoundTripper) *http.Client {
		return &http.Client{Transport: NewRateLimited(transport, func(string, time.Duration) {}).Transport}
	}
	for name, test := range map[string]struct {
		newClient            func(http.RoundTripper) *http.Client
		method, location     string
		expectedStatus       int // 0 means a RedirectError
		expectedRequestCount int
	}{
		"none":                        {withPolicy(NoRedirects), "GET", "/new", 302, 1},
		"same origin":                 {withPolicy(SameOriginRedirects), "GET", "/new", 200, 2},
		"same origin, other host":     {withPolicy(SameOriginRedirects), "GET", "https://other.invalid/new?signature=1", 0, 1},
		"secure, other host":          {withPolicy(SecureRedirects), "GET", "https://other.invalid/new", 200, 2},
		"secure, downgrade":           {withPolicy(SecureRedirects), "GET", "http://other.invalid/new", 0, 1},
		"transport only":              {transportOnly, "GET", "/new", 200, 2},
		"transport only, other host":  {transportOnly, "GET", "https://other.invalid/new", 0, 1},
		"transport only, downgrade":   {transportOnly, "GET", "http://api.invalid/new", 0, 1},
		"transport only, POST to GET": {transportOnly, "POST", "/new", 0, 1},
		"transport only, loop":        {transportOnly, "GET", "/old", 0, maxRedirectCount + 1},
	} {
		t.Run(name, func(t *testing.T) {
			requestCount := 0
			client := test.newClient(fakeTransport(func(request *http.Request) (int, http.Header, io.Reader) {
				requestCount++
				if request.URL.Path == "/new" {
					return http.StatusOK, nil, http.NoBody
				}
				return http.StatusFound, http.Header{"Location": {test.location}}, http.NoBody
			}))
			status := 0
			response, err := client.Do(newRequest(t, test.method, "https://api.invalid/old"))
			if err == nil {
				status = response.StatusCode
				response.Body.Close()
			} else if redirectErr, ok := errors.AsType[*RedirectError](err); !ok || strings.Contains(redirectErr.Target, "?") {
				t.Fatalf("expected a RedirectError without the query, got %v", err)
			}
			if status != test.expectedStatus || requestCount != test.expectedRequestCount {
				t.Errorf("expected status %d after %d requests, got %d after %d", test.expectedStatus, test.expectedRequestCount, status, requestCount)
			}
		})
	}
}

func TestParseRetryAfter_ReadsSecondsAndDates(t *testing.T) {
	for value, expected := range map[string]time.Duration{ // -1 means not ok
		"": -1, "soon": -1, "-5": -1, "0": 0, "90": 90 * time.Second,
		"Thu, 01 Jan 1970 00:01:00 GMT": 30 * time.Second,
		"Thu, 01 Jan 1970 00:00:00 GMT": 0,
	} {
		actual, ok := ParseRetryAfter(http.Header{"Retry-After": {value}, "Date": {"Thu, 01 Jan 1970 00:00:30 GMT"}})
		if actual != max(expected, 0) || ok != (expected >= 0) {
			t.Errorf("%q: expected %v, got %v (ok: %t)", value, expected, actual, ok)
		}
	}
}

package httpclient

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestNewRateLimited_DelaysAndRetries(t *testing.T) {
	const secondaryLimit = `{"message": "You have exceeded a secondary rate limit."}`
	userQuota := http.Header{"Ratelimit-Reset": {"50"}, "Ratelimit-User-Remaining": {"0"}, "Ratelimit-User-Reset": {"9"}}
	githubQuota := http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"60"}, "Date": {"Thu, 01 Jan 1970 00:00:30 GMT"}}
	for name, test := range map[string]struct {
		method, body         string
		status, failureCount int
		header               http.Header
		expectedDelay        time.Duration
		expectedStatus       int // 0 means errRateLimitExceeded
	}{
		"Retry-After":             {"POST", "", 403, 1, http.Header{"Retry-After": {"7"}}, 7 * time.Second, 200},
		"secondary limit":         {"POST", secondaryLimit, 403, 2, nil, 3 * time.Minute, 200},
		"Buildkite user quota":    {"GET", "", 429, 1, userQuota, 9 * time.Second, 200},
		"GitHub reset time":       {"GET", "", 403, 1, githubQuota, 31 * time.Second, 200},
		"delay over the limit":    {"GET", "", 429, 1, http.Header{"Retry-After": {"86400"}}, 0, 0},
		"rejections are bounded":  {"GET", "", 429, 99, http.Header{"Retry-After": {"60"}}, 8 * time.Minute, 0},
		"forbidden":               {"GET", "", 403, 1, nil, 0, 403},
		"GET is retried":          {"GET", "", 502, 2, nil, 750 * time.Millisecond, 200},
		"GET retries are bounded": {"GET", "", 502, 99, nil, 1750 * time.Millisecond, 502},
		"POST is not retried":     {"POST", "", 502, 1, nil, 0, 502},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requestCount := 0
				client := NewRateLimited(fakeTransport(func(request *http.Request) (int, http.Header, io.Reader) {
					if body, _ := io.ReadAll(request.Body); string(body) != "body" {
						t.Errorf("expected the request body %q, got %q", "body", body)
					}
					requestCount++
					if requestCount > test.failureCount {
						return http.StatusOK, nil, http.NoBody
					}
					return test.status, test.header, strings.NewReader(test.body)
				}), func(string, time.Duration) {})
				start, status := time.Now(), 0
				response, err := client.Do(newRequest(t, test.method, "https://api.invalid/"))
				if err == nil {
					status = response.StatusCode
					response.Body.Close()
				} else if !errors.Is(err, errRateLimitExceeded) {
					t.Fatal(err)
				}
				if delay := time.Since(start); status != test.expectedStatus || delay != test.expectedDelay {
					t.Errorf("expected %d after %v, got %d after %v", test.expectedStatus, test.expectedDelay, status, delay)
				}
			})
		})
	}
}

func TestRateLimiter_SpacesCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limiter RateLimiter
		start, delays := time.Now(), make(chan time.Duration)
		for range 3 {
			go func() {
				_ = limiter.Wait(t.Context(), time.Second)
				delays <- time.Since(start)
			}()
		}
		if diff := cmp.Diff([]time.Duration{0, time.Second, 2 * time.Second}, []time.Duration{<-delays, <-delays, <-delays}); diff != "" {
			t.Error(diff)
		}
	})
}

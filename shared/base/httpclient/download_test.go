package httpclient

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func readResponse(response *http.Response) error {
	_, err := io.ReadAll(response.Body)
	return err
}

func TestDownload_RetriesOnlyTransientFailures(t *testing.T) {
	rejectContent := func(*http.Response) error { return errors.New("invalid content") }
	for name, test := range map[string]struct {
		status               int
		header               http.Header
		body                 io.Reader
		read                 func(*http.Response) error
		expectedRequestCount int
		expectedErr          string
	}{
		"success":         {200, nil, http.NoBody, readResponse, 1, "<nil>"},
		"not found":       {404, nil, http.NoBody, readResponse, 1, "host.invalid returned 404 Not Found"},
		"server error":    {503, nil, http.NoBody, readResponse, 4, "host.invalid returned 503 Service Unavailable"},
		"rate limit":      {403, http.Header{"Retry-After": {"5"}}, http.NoBody, readResponse, 4, "host.invalid returned 403: rate limit exceeded"},
		"long rate limit": {429, http.Header{"Retry-After": {"600"}}, http.NoBody, readResponse, 1, "host.invalid returned 429: rate limit exceeded"},
		"truncated body":  {200, nil, iotest.ErrReader(io.ErrUnexpectedEOF), readResponse, 4, "unexpected EOF"},
		"invalid content": {200, nil, strings.NewReader("content"), rejectContent, 1, "invalid content"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requestCount := 0
				client := New(Options{Transport: fakeTransport(func(*http.Request) (int, http.Header, io.Reader) {
					requestCount++
					return test.status, test.header, test.body
				})})
				err := Download(client, newRequest(t, "GET", "https://host.invalid/"), test.read)
				if fmt.Sprint(err) != test.expectedErr || requestCount != test.expectedRequestCount {
					t.Errorf("expected %q after %d requests, got %q after %d", test.expectedErr, test.expectedRequestCount, err, requestCount)
				}
			})
		})
	}
}

// A slowBody returns one byte after each interval.
type slowBody struct {
	ctx            context.Context
	interval       time.Duration
	remainingBytes int
}

func (b *slowBody) Read([]byte) (int, error) {
	if b.remainingBytes == 0 {
		return 0, io.EOF
	}
	select {
	case <-b.ctx.Done():
		return 0, context.Cause(b.ctx)
	case <-time.After(b.interval):
		b.remainingBytes--
		return 1, nil
	}
}

func TestDownload_TimesOutOnlyWithoutProgress(t *testing.T) {
	for interval, expected := range map[time.Duration]string{
		stallTimeout / 2: "<nil>",
		stallTimeout * 2: "host.invalid sent no data for 1m0s",
	} {
		synctest.Test(t, func(t *testing.T) {
			client := New(Options{Transport: fakeTransport(func(request *http.Request) (int, http.Header, io.Reader) {
				return http.StatusOK, nil, &slowBody{request.Context(), interval, 10}
			})})
			if err := Download(client, newRequest(t, "GET", "https://host.invalid/"), readResponse); fmt.Sprint(err) != expected {
				t.Errorf("one byte each %v: expected %q, got %q", interval, expected, err)
			}
		})
	}
}

package bugsnag_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/client/bugsnag"
)

func TestClassOf_ListsOnlyTypes(t *testing.T) {
	wrapped := fmt.Errorf("secret: %w", &fs.PathError{Path: "secret", Err: io.EOF})
	for expected, cause := range map[string]any{
		"*fmt.wrapError > *fs.PathError > *errors.errorString": wrapped,
		"string": "secret",
	} {
		if actual := bugsnag.FormatErrorClass(cause); actual != expected {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
}

func TestClient_SendsStackWithoutPaths(t *testing.T) {
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- "key=" + r.Header.Get("Bugsnag-Api-Key") + " " + string(body)
	}))
	defer server.Close()
	client := bugsnag.Client{Key: "api-key", Endpoint: server.URL, Tool: "gha-exec", Version: "v1"}
	if err := client.SendReport(t.Context(), "example", true); err != nil {
		t.Fatal(err)
	}
	actual := <-requests
	for _, expected := range []string{"key=api-key", `"errorClass":"example","message":""`, `"unhandled":true`, `"context":"gha-exec"`, t.Name()} {
		if !strings.Contains(actual, expected) {
			t.Errorf("expected %s in %s", expected, actual)
		}
	}
	if strings.Contains(actual, "_test.go") {
		t.Errorf("expected no file path in %s", actual)
	}
}

func TestClient_FollowsNoRedirectAndNeverRetries(t *testing.T) {
	for _, status := range []int{http.StatusTemporaryRedirect, http.StatusServiceUnavailable} {
		requestCount := 0
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requestCount++
			http.Redirect(w, r, "/other", status)
		}))
		err := bugsnag.Client{Endpoint: server.URL}.SendReport(t.Context(), "example", false)
		server.Close()
		if !strings.Contains(fmt.Sprint(err), fmt.Sprint(status)) || requestCount != 1 {
			t.Errorf("expected status %d after 1 request, got %v after %d", status, err, requestCount)
		}
	}
}

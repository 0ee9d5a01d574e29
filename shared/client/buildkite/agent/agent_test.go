package agent

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
	"github.com/gha-project/gha/shared/model/config"
)

// newTestClient returns a client of the job J whose API is handler, and whose buildkite-agent is a shell script.
func newTestClient(t *testing.T, script string, handler http.HandlerFunc) *Client {
	t.Helper()
	if script != "" && runtime.GOOS == "windows" {
		t.Skip("the fake agent is a shell script")
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	program := &agentcli.Program{Path: filepath.Join(t.TempDir(), "buildkite-agent")}
	if err := os.WriteFile(program.Path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"BUILDKITE_JOB_ID": "J", "BUILDKITE_AGENT_ENDPOINT": server.URL, "BUILDKITE_AGENT_ACCESS_TOKEN": "T"}
	return NewClient(program, func(name string) string { return env[name] })
}

func TestRetry_RepeatsOnlyTransientErrors(t *testing.T) {
	for name, test := range map[string]struct {
		status           int
		retryAfter, body string
		expectedError    string
		expectedRequests int
	}{
		"success":          {200, "", `{"token": "t"}`, "<nil>", 1},
		"redirect":         {307, "", "", "307", 1},
		"not found":        {404, "0", `{"message": "not enabled"}`, "404 Not Found: not enabled", 1},
		"malformed JSON":   {200, "", `{"token": secret}`, "not the expected JSON", 1},
		"rate limit":       {429, "0", "", "429", 5},
		"server error":     {502, "0", "", "502", 5},
		"long Retry-After": {429, "3600", "", "429", 1},
	} {
		t.Run(name, func(t *testing.T) {
			requestCount := 0
			client := newTestClient(t, "", func(w http.ResponseWriter, r *http.Request) {
				requestCount++
				if actual := r.URL.Path + " " + r.Header.Get("Authorization"); actual != "/jobs/J/path Token T" {
					t.Errorf("unexpected request %s", actual)
				}
				w.Header().Set("Retry-After", test.retryAfter)
				w.Header().Set("Location", "/other")
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			})
			err := RetryTransient(t.Context(), func() error { return client.Post(t.Context(), "path", nil, &struct{}{}) })
			if !strings.Contains(fmt.Sprint(err), test.expectedError) || requestCount != test.expectedRequests {
				t.Errorf("expected %q after %d requests, got %v after %d", test.expectedError, test.expectedRequests, err, requestCount)
			}
		})
	}
}

func TestMintWorkflowToken_DoesNotRepeatAmbiguousFailures(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusTooManyRequests} {
		requestCount := 0
		client := newTestClient(t, "", func(w http.ResponseWriter, _ *http.Request) {
			requestCount++
			w.WriteHeader(status)
		})
		if _, err := client.MintWorkflowToken(t.Context(), "a/b", "ci.yml", nil); GetStatusCode(err) != status || requestCount != 1 {
			t.Errorf("expected status %d after one request, got %v after %d", status, err, requestCount)
		}
	}
}

func TestFetchSecrets_OmitsMissingAndInvalidNames(t *testing.T) {
	client := newTestClient(t, `shift 5
case "$*" in
PRESENT) echo '{"present": "value"}';;
*-*|*BK*) echo "fatal: invalid name" >&2; exit 1;;
*) echo "fatal: GET http://host/secrets: 404 Not Found" >&2; exit 1;;
esac`, nil)
	actual, err := client.FetchSecrets(t.Context(), []string{"PRESENT", "ABSENT", "--FLAG", "BK_RESERVED"})
	if diff := cmp.Diff(map[string]string{"PRESENT": "value"}, actual); diff != "" || err != nil {
		t.Errorf("error %v; secrets (-expected +actual):\n%s", err, diff)
	}
}

func TestDownload_ReportsMissingArtifact(t *testing.T) {
	client := newTestClient(t, `echo "fatal: No artifacts found for downloading" >&2; exit 1`, nil)
	if err := client.Download(t.Context(), "job", t.TempDir(), "path"); !errors.Is(err, ErrNoArtifact) {
		t.Errorf("expected ErrNoArtifact, got %v", err)
	}
}

func generateKey(t *testing.T) jose.JSONWebKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	return jose.JSONWebKey{Key: key, KeyID: "key"}
}

func signClaims(t *testing.T, key jose.SigningKey, jobID, stepKey string) string {
	t.Helper()
	signer, err := jose.NewSigner(key, nil)
	if err != nil {
		t.Fatal(err)
	}
	signed, err := signer.Sign(fmt.Appendf(nil, `{"job_id": %q, "step_key": %q}`, jobID, stepKey))
	if err != nil {
		t.Fatal(err)
	}
	token, err := signed.CompactSerialize()
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestVerifyUploader_RequiresSignatureStepAndJob(t *testing.T) {
	key := generateKey(t)
	client := newTestClient(t, "printf uploader", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.MarshalWrite(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})
	})
	trusted := jose.SigningKey{Algorithm: jose.RS256, Key: key}
	if err := client.VerifyUploader(t.Context(), "step", "path", signClaims(t, trusted, "uploader", "step")); err != nil {
		t.Errorf("valid attestation: %v", err)
	}
	for expected, attestation := range map[string]string{
		"the artifact has none":                     "",
		`issued to step "other"`:                    signClaims(t, trusted, "uploader", "other"),
		`expected uploader "other", got "uploader"`: signClaims(t, trusted, "other", "step"),
		"cryptographic primitive":                   signClaims(t, jose.SigningKey{Algorithm: jose.RS256, Key: generateKey(t)}, "uploader", "step"),
		"unexpected signature algorithm":            signClaims(t, jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, "uploader", "step"),
	} {
		err := client.VerifyUploader(t.Context(), "step", "path", attestation)
		if !errors.Is(err, ErrUnattested) || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected ErrUnattested with %q, got %v", expected, err)
		}
	}
}

func TestCancelOlderJobs_CancelsMarkedUnfinishedJobsInReverse(t *testing.T) {
	var cancelledIDs []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_ = json.MarshalWrite(w, []listedBuild{
				{2, []listedJob{{"same-build", "running", "x #g:1"}}},
				{1, []listedJob{{"finished", "passed", "x #g:1"}, {"first", "running", "x #g:1"}, {"other-group", "running", "x #g:12"}, {"second", "waiting", "x #g:1"}}},
			})
			return
		}
		var mutation struct {
			Variables map[string]string `json:"variables"`
		}
		_ = json.UnmarshalRead(r.Body, &mutation)
		cancelledIDs = append(cancelledIDs, mutation.Variables["id"])
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	env := map[string]string{APITokenVariable: "token", "BUILDKITE_BUILD_NUMBER": "2"}
	canceller := NewCanceller(config.Buildkite{APIURL: server.URL, GraphQLURL: server.URL}, func(name string) string { return env[name] })
	count, err := canceller.CancelOlderJobs(t.Context(), "#g:1")
	if diff := cmp.Diff([]string{"second", "first"}, cancelledIDs); diff != "" || count != 2 || err != nil {
		t.Errorf("count %d, error %v; cancelled jobs (-expected +actual):\n%s", count, err, diff)
	}
}

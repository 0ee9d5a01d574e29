package broker

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/permissions"
)

// formatOutcome returns the HTTP status and the reason for err, such as "403 step".
func formatOutcome(err error) string {
	status, denied := classifyError(err)
	if denied == nil {
		return fmt.Sprint(status)
	}
	return fmt.Sprint(status, " ", denied.Reason)
}

func TestRateLimiters_RefillOverAnHourForEachJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiters, pipeline := newRateLimiters(), &Pipeline{RequestsPerJob: 2}
		var actual []string
		sendRequests := func(jobIDs ...string) {
			for _, jobID := range jobIDs {
				actual = append(actual, formatOutcome(limiters.allowRequest(jobID, pipeline)))
			}
		}
		sendRequests("a", "a", "a", "b")
		time.Sleep(31 * time.Minute)
		sendRequests("a", "a")
		if diff := cmp.Diff([]string{"200", "200", "429 rate", "200", "200", "429 rate"}, actual); diff != "" {
			t.Error(diff)
		}
	})
}

func TestVerifyStepKey_MatchesRequestToKey(t *testing.T) {
	for name, test := range map[string]struct {
		stepKey, workflow, job string
		row                    int
		expected               string
	}{
		"job":             {"gha:ci:test", "ci.yml", "test", 0, "200"},
		"matrix row":      {"gha:ci:test:3", "ci.yml", "test", 3, "200"},
		"called job":      {"gha:ci:call:1:test", "ci.yml", "call[1]/test", 0, "200"},
		"second run":      {"gha:ci:-pull_request:test", "ci.yml", "test", 0, "200"},
		"other job":       {"gha:ci:test", "ci.yml", "publish", 0, "403 step"},
		"other row":       {"gha:ci:test:3", "ci.yml", "test", 4, "403 step"},
		"path traversal":  {"gha:ci:test", "../ci.yml", "test", 0, "400 request"},
		"job as an index": {"gha:ci:publish:test", "ci.yml", "publish[test]", 0, "400 request"},
		"negative row":    {"gha:ci:test", "ci.yml", "test", -1, "400 request"},
	} {
		_, err := verifyStepKey(test.stepKey, permissions.Request{Workflow: test.workflow, Job: test.job, Row: test.row})
		if actual := formatOutcome(err); actual != test.expected {
			t.Errorf("%s: expected %s, got %s (%v)", name, test.expected, actual, err)
		}
	}
}

func TestPipeline_FindsFirstMatchingCeiling(t *testing.T) {
	restricted, writable := permissions.Scopes{"issues": permissions.Read}, permissions.Scopes{"contents": permissions.Write}
	pipeline := &Pipeline{Ceilings: []Ceiling{
		{Branches: []string{"release/wip"}, Permissions: restricted},
		{Branches: []string{"main", "release/*"}, Tags: []string{"v*"}, Permissions: writable},
	}}
	readOnly := permissions.NewAllScopes(permissions.Read)
	for _, test := range []struct {
		branch, tag string
		expected    permissions.Scopes
	}{
		{"release/wip", "", restricted}, {"release/1", "", writable}, {"release/1/x", "", readOnly},
		{"v1", "v1", writable}, {"v1", "", readOnly}, {"main", "main", readOnly},
	} {
		if diff := cmp.Diff(test.expected, pipeline.findCeiling(test.branch, test.tag)); diff != "" {
			t.Errorf("branch %q, tag %q: %s", test.branch, test.tag, diff)
		}
	}
}

func TestLoadConfig_AppliesDefaultsAndResolvesPaths(t *testing.T) {
	dir := t.TempDir()
	const text = "url = 'https://broker.example/'\ngithub = {client-id = 'id', key-file = 'app.pem'}\nbuildkite = {organization = 'acme'}\n"
	if err := os.WriteFile(filepath.Join(dir, "broker.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	actual, err := LoadConfig(filepath.Join(dir, "broker.toml"))
	expected := &Config{
		URL: "https://broker.example", Listen: "127.0.0.1:8080", GitHub: GitHub{"id", filepath.Join(dir, "app.pem")},
		Buildkite: Buildkite{"acme", "https://api.buildkite.com/v2", "https://agent.buildkite.com/.well-known/jwks"},
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("error %v: %s", err, diff)
	}
}

func TestParseRSAKey_AcceptsPKCS1AndPKCS8(t *testing.T) {
	key, rsaErr := rsa.GenerateKey(rand.Reader, 2048)
	pkcs8, pkcs8Err := x509.MarshalPKCS8PrivateKey(key)
	otherKey, otherErr := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err := errors.Join(rsaErr, pkcs8Err, otherErr); err != nil {
		t.Fatal(err)
	}
	encodePEM := func(blockType string, content []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: content}))
	}
	for _, text := range []string{encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), encodePEM("PRIVATE KEY", pkcs8)} {
		if actual := parseRSAKey(text); actual == nil || !actual.Equal(key) {
			t.Errorf("%.30q: expected the generated key", text)
		}
	}
	for _, text := range []string{"not a key", encodePEM("PRIVATE KEY", otherKey), encodePEM("PRIVATE KEY", []byte("x"))} {
		if parseRSAKey(text) != nil {
			t.Errorf("%.30q: expected no key", text)
		}
	}
}

func TestParseResponse_DistinguishesDenialFromOutage(t *testing.T) {
	for _, test := range []struct {
		status   int
		body     string
		expected string
	}{
		{200, `{"token": "t"}`, "200"},
		{200, `<html>`, "503 outage"},
		{403, `{"reason": "step", "message": "no"}`, "403 step"},
		{302, ``, "403 "},
		{429, `{"reason": "rate", "message": "later"}`, "503 outage"},
		{502, `<html>`, "503 outage"},
	} {
		_, err := parseResponse(&http.Response{StatusCode: test.status, Body: io.NopCloser(strings.NewReader(test.body))})
		if actual := formatOutcome(err); actual != test.expected {
			t.Errorf("%d %s: expected %q, got %q", test.status, test.body, test.expected, actual)
		}
	}
}

func TestBuildkiteAPI_TracesProvenanceThroughAncestors(t *testing.T) {
	const rebuildOf1, rebuildOf2 = `"rebuilt_from": {"id": "1", "number": 1}`, `"rebuilt_from": {"id": "2", "number": 2}`
	for name, test := range map[string]struct {
		buildFields     []string // of builds 1, 2 and so on; the last one is traced
		expected        permissions.Provenance
		expectedOutcome string
	}{
		"push":                {[]string{`"source": "webhook"`, rebuildOf1}, permissions.Direct, "200"},
		"pull request":        {[]string{`"pull_request": {"id": "7"}`, rebuildOf1, rebuildOf2}, permissions.PullRequest, "200"},
		"merge queue":         {[]string{`"merge_queue": {}`, rebuildOf1}, permissions.MergeQueue, "200"},
		"trigger is unknown":  {[]string{`"source": "trigger_job"`, rebuildOf1}, permissions.Incomplete, "200"},
		"cycle":               {[]string{rebuildOf2, rebuildOf1}, permissions.Incomplete, "200"},
		"ancestor is deleted": {[]string{rebuildOf2}, permissions.Incomplete, "403 provenance"},
	} {
		t.Run(name, func(t *testing.T) {
			builds := map[string]string{}
			for index, fields := range test.buildFields {
				builds[fmt.Sprint(index+1)] = fmt.Sprintf(`{"id": "%d", "pipeline": {"slug": "widgets"}, %s}`, index+1, fields)
			}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, exists := builds[path.Base(r.URL.Path)]
				if !exists {
					w.WriteHeader(http.StatusNotFound)
				}
				fmt.Fprint(w, body)
			}))
			defer server.Close()
			api, err := newBuildkiteAPI(Buildkite{Organization: "acme", APIURL: server.URL}, "token", server.Client())
			var start build
			if err := errors.Join(err, json.Unmarshal([]byte(builds[fmt.Sprint(len(builds))]), &start)); err != nil {
				t.Fatal(err)
			}
			if actual, err := api.traceProvenance(t.Context(), &start); actual != test.expected || formatOutcome(err) != test.expectedOutcome {
				t.Errorf("expected %v with %s, got %v with error %v", test.expected, test.expectedOutcome, actual, err)
			}
		})
	}
}

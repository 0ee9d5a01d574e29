package security_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

func TestCredentials(t *testing.T) {
	t.Parallel()
	harness.RequireProgram(t, "jq")
	harness.RunGitHubScripts(t, testscript.Params{
		Dir:  "testdata/credentials",
		Cmds: harness.Commands{"redigest": redigestFile, "bugsnag": startFakeBugsnag},
	})
}

func TestCredentialsOnBuildkite(t *testing.T) {
	t.Parallel()
	buildkiteenv.RunScripts(t, "testdata/credentials/buildkite")
}

func TestCredentialsOfTheToolkit(t *testing.T) {
	t.Parallel()
	buildkiteenv.RunScripts(t, "testdata/credentials/oidc", "TOOLKIT="+harness.RequireCachedFile(t, "results-clients/driver.mjs"))
}

// startFakeBugsnag serves $REPORTS, and collects them in the file "reports".
func startFakeBugsnag(ts *testscript.TestScript, _ bool, _ []string) {
	server := startReportCollector(ts.MkAbs("reports"))
	ts.Setenv("REPORTS", server.URL)
	ts.Defer(server.Close)
}

// startReportCollector appends each error report to a file as one line: its key, its version and its body.
func startReportCollector(path string) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
		if err != nil {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		defer file.Close()
		fmt.Fprintf(file, "%s %s %s\n", r.Header.Get("Bugsnag-Api-Key"), r.Header.Get("Bugsnag-Payload-Version"), body)
	}))
}

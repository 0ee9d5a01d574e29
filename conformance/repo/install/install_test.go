// Package install_test checks the tools as they are packed, installed and completed, outside the checkout.
package install_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// In a script, $ROOT is the project.
func TestScripts(t *testing.T) {
	t.Parallel()
	harness.RunScripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, append(harness.GetGoEnviron(t), "ROOT="+harness.FindRepositoryRoot(t))...)
		return nil
	}})
}

// These scripts build the project for themselves, and actual none of the checkout's tools on PATH.
// $RELEASES serves $WORK/releases.
func TestInstalledTools(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it links every tool")
	}
	harness.RequireProgram(t, "curl")
	harness.RunScripts(t, testscript.Params{Dir: "testdata/installed", Setup: func(env *testscript.Env) error {
		server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(env.WorkDir, "releases"))))
		env.Defer(server.Close)
		env.Vars = append(env.Vars, "RELEASES="+server.URL, "PATH="+os.Getenv("PATH"), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
		return nil
	}}, buildkiteenv.NewFixture(t, append(harness.GetGoEnviron(t), "ROOT="+harness.FindRepositoryRoot(t))...))
}

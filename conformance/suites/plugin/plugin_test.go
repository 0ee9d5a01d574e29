// Package plugin_test checks the Buildkite plugin.
package plugin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

// In a script, $ROOT is the project, and $RELEASES serves $WORK/releases and logs to $WORK/requests.
func TestScripts(t *testing.T) {
	harness.RequireProgram(t, "curl")
	root, goEnviron := harness.FindRepositoryRoot(t), harness.GetGoEnviron(t)
	harness.RunScripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		log, err := os.Create(filepath.Join(env.WorkDir, "requests"))
		files := http.FileServer(http.Dir(filepath.Join(env.WorkDir, "releases")))
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(log, r.URL.Path)
			files.ServeHTTP(w, r)
		}))
		env.Defer(func() { server.Close(); log.Close() })
		env.Vars = append(env.Vars, append(goEnviron, "ROOT="+root, "RELEASES="+server.URL, "BUILDKITE_PLUGIN_NAME=P",
			"PATH="+filepath.Join(root, "conformance", "fakes", "agentcli", "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))...)
		return err
	}})
}

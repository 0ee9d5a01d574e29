// Package agentcli lets a test script run the tools as if in a Buildkite job, with no
// server and no real agent. Each program in bin/ documents its behaviour.
package agentcli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

// RunScripts is [harness.RunScripts] for the files in dir, with bin/ on PATH.
func RunScripts(t *testing.T, dir string) {
	t.Helper()
	harness.RequireProgram(t, "jq")
	bin := filepath.Join(harness.FindRepositoryRoot(t), "conformance", "fakes", "agentcli", "bin")
	harness.RunScripts(t, testscript.Params{Dir: dir, Setup: func(env *testscript.Env) error {
		env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
		return nil
	}})
}

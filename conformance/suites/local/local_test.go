// Package local holds black-box tests of the tools on this machine, with one script for each behaviour.
package local

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

func TestScripts(t *testing.T) {
	harness.RequireProgram(t, "jq")
	areas, err := os.ReadDir("testdata")
	harness.RequireNoError(t, err)
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			harness.RunScripts(t, testscript.Params{
				Dir: filepath.Join("testdata", area.Name()),
				Setup: func(env *testscript.Env) error {
					env.Setenv("CHECKOUT", harness.FindRepositoryRoot(t))
					return nil
				},
			})
		})
	}
}

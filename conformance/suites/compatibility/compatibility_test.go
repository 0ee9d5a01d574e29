// Package compatibility_test checks that what users stored with a released version still opens.
//
// testdata/58a792a holds the files that the tools of that commit wrote for the repositories in
// testdata/inputs, with the working directory's path replaced by /WORK. Never regenerate them.
package compatibility_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

func TestReleasedFiles(t *testing.T) {
	harness.RunScripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		return os.CopyFS(env.WorkDir, os.DirFS("testdata"))
	}})
}

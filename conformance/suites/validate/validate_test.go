// Package validate holds black-box tests of gha validate, and of the limits on what it reads.
package validate

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

func TestValidate(t *testing.T) {
	harness.RequireProgram(t, "jq")
	harness.RunScripts(t, testscript.Params{Dir: "testdata"})
}

// Package policy_test covers what gha-verify reports and rejects: policy, warnings, environments and --against.
package policy_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.RequireProgram(t, "jq")
	harness.RunGitHubScripts(t, testscript.Params{Dir: "testdata"})
}

package sources_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

func TestScripts(t *testing.T) { harness.RunGitHubScripts(t, testscript.Params{Dir: "testdata"}) }

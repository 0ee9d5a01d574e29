// Package security_test tries to break each security rule. A script or a subtest has the name of its rule.
package security_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/conformance/suites/secretmigrate"
)

func TestBuildkite(t *testing.T) {
	t.Parallel()
	other := t.TempDir()
	const build = `CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X github.com/gha-project/gha/shared/base/version.linked=v0.0.0-other' -o "$1/" ./bins/gha-exec`
	if out, status := harness.RunShell(t, harness.FindRepositoryRoot(t), os.Environ(), build, other); status != 0 {
		t.Fatal(out)
	}
	buildkiteenv.RunScripts(t, "testdata/buildkite", "OTHER_VERSION="+other)
}

func TestCheckout(t *testing.T) {
	t.Parallel()
	harness.RunGitHubScripts(t, testscript.Params{Dir: "testdata/checkout"})
}

func TestContainers(t *testing.T) { harness.RunPodmanScripts(t, "testdata/containers") }

func TestMigrate(t *testing.T) {
	t.Parallel()
	secretmigrate.RunScripts(t, "testdata/migrate")
}

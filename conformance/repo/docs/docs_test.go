// Package docs_test runs the commands that the project's Markdown files show, taking their text from the page.
//
// When a page gains a command, add `run 'ITS FIRST WORDS'` to that page's script under testdata, and
// then assert its effects. [newPageFixture] lists the other script commands.
package docs_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/conformance/suites/secretmigrate"
)

// In these scripts, a request goes to the fake GitHub or is refused.
func TestPages_Local(t *testing.T) {
	t.Parallel()
	harness.RunScripts(t, testscript.Params{Dir: "testdata/local"}, harness.NewGitHubFixture(), newPageFixture(t, harness.FindRepositoryRoot(t)), newCheckoutFixture(t))
}

func TestPages_Buildkite(t *testing.T) {
	t.Parallel()
	harness.RunScripts(t, testscript.Params{Dir: "testdata/agents"}, buildkiteenv.NewFixture(t), newPageFixture(t, harness.FindRepositoryRoot(t)), newCheckoutFixture(t))
}

func TestPages_SecretMigration(t *testing.T) {
	t.Parallel()
	harness.RunScripts(t, testscript.Params{Dir: "testdata/secrets"}, secretmigrate.NewFixture(t), newPageFixture(t, harness.FindRepositoryRoot(t)))
}

// Podman's user cannot read the checkout, and gets a copy of the pages.
func TestPages_Podman(t *testing.T) {
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		root := "."
		if _, err := os.Stat("docs"); err != nil {
			root = harness.FindRepositoryRoot(t)
		}
		harness.RunScripts(t, testscript.Params{Dir: "testdata/podman"}, harness.NewPodmanFixture(), newPageFixture(t, root))
	}, "../../../docs")
}

// Package results_test runs the toolkit's own artifact and cache clients against gha.
package results_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

// Each script's repository has the action ./toolkit, whose `script` input is
// JavaScript with the clients in scope; see npm/driver.ts.
const toolkitActionMetadata = `
inputs: {script: {required: true}}
runs: {using: node20, main: driver.mjs}
`

// getDriverPath returns the bundle of the clients.
func getDriverPath(t *testing.T) string {
	return harness.RequireCachedFile(t, "results-clients/driver.mjs")
}

// installAction adds the action to a script's repository, with main as its entry point.
func installAction(env *testscript.Env, main []byte) error {
	action := filepath.Join(env.WorkDir, "toolkit")
	return cmp.Or(
		os.Mkdir(action, 0o777),
		os.WriteFile(filepath.Join(action, "action.yml"), []byte(toolkitActionMetadata), 0o666),
		os.WriteFile(filepath.Join(action, "driver.mjs"), main, 0o666),
	)
}

// formatLoaderScript returns an entry point that only imports the bundle, which is too large to copy.
func formatLoaderScript(t *testing.T, clients string) string {
	return fmt.Sprintf("process.env.CLIENTS ??= %q; await import(%q);", clients, filepath.ToSlash(getDriverPath(t)))
}

func runScriptsOnHost(t *testing.T, dir, clients string) {
	t.Parallel()
	main := []byte(formatLoaderScript(t, clients))
	harness.RunScripts(t, testscript.Params{Dir: dir, Setup: func(env *testscript.Env) error { return installAction(env, main) }})
}

func TestOldestClients(t *testing.T) { runScriptsOnHost(t, "testdata/clients", "oldest") }

func TestNewestClients(t *testing.T) { runScriptsOnHost(t, "testdata/clients", "newest") }

func TestService(t *testing.T) { runScriptsOnHost(t, "testdata/service", "newest") }

func TestContainers(t *testing.T) {
	path := "driver.mjs" // for Podman's user, who cannot read the checkout
	if _, err := os.Stat(path); err != nil {
		path = getDriverPath(t)
	}
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		bundle, err := os.ReadFile(path)
		harness.RequireNoError(t, err)
		harness.RunScripts(t, testscript.Params{Dir: "testdata/containers", Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, harness.GetPodmanEnviron()...)
			return installAction(env, bundle)
		}})
	}, path)
}

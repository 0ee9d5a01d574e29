package secretmigrate_test

import (
	"debug/buildinfo"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/secretmigrate"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	secretmigrate.RunScripts(t, "testdata")
}

// These libraries are large, and would slow the start of every tool that had them.
func TestBinaries_LinkOnlyRequiredClients(t *testing.T) {
	tools, err := filepath.Glob(filepath.Join(harness.GetBinDir(t), "gha*"))
	harness.RequireNoError(t, err)
	clientTools := []string{"gha-secret-migrate", "gha-broker"}
	for _, tool := range tools {
		info, err := buildinfo.ReadFile(tool)
		harness.RequireNoError(t, err)
		for client, users := range map[string][]string{
			"github.com/google/go-github/": clientTools, "github.com/buildkite/go-buildkite/": clientTools,
		} {
			if actual, expected := strings.Contains(info.String(), client), slices.Contains(users, strings.TrimSuffix(filepath.Base(tool), ".exe")); actual != expected {
				t.Errorf("%s links %s: got %t, expected %t", tool, client, actual, expected)
			}
		}
	}
}

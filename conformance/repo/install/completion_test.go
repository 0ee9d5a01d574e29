package install_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/harness"
)

// Each shell loads its script, types each test line followed by a tab, and prints the completed lines.
func TestCompletion_WorksInEachShell(t *testing.T) {
	t.Parallel()
	files := harness.ReadArchive(t, "testdata/shells/shells.txtar")
	var typed, expected []string
	for line := range strings.Lines(files["cases"]) {
		before, added, _ := strings.Cut(line, "|")
		typed = append(typed, before)
		expected = append(expected, strings.TrimSpace(before+added))
	}
	files["typed"] = strings.Join(typed, "\n") + "\n"
	for shell, line := range map[string]string{
		"bash": "bash type.bash", "zsh": "zsh -f type.zsh", "fish": "fish --no-config type.fish", "pwsh": "pwsh -NoProfile -File type.ps1",
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			harness.RequireProgram(t, shell)
			dir := t.TempDir()
			harness.RequireNoError(t, harness.WriteFiles(dir, files))
			output, status := harness.RunShell(t, dir, append(harness.BuildEnviron(t, dir), "POWERSHELL_TELEMETRY_OPTOUT=1"), line)
			if status != 0 {
				t.Fatal(output)
			}
			var actual []string
			for line := range strings.Lines(harness.ReadFile(t, filepath.Join(dir, "completed"))) {
				// Shells differ in how they write a path.
				actual = append(actual, strings.TrimSuffix(strings.TrimSpace(strings.Replace(line, "./", "", 1)), "/"))
			}
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("the lines differ (-expected +actual):\n%s\n%s", diff, output)
			}
		})
	}
}

package validate

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

const (
	oneJob   = "on: push\njobs:\n  a: &a\n    steps: [{run: make}]\n"
	onLinux  = oneJob + "    runs-on: linux\n"
	strategy = "    strategy:\n      matrix:\n"
	fullGrid = strategy + "        a: &v [0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]\n        b: *v\n"
)

// repeatNumbered repeats format count times, with the arguments i+1 and i.
func repeatNumbered(count int, format string) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, format, i+1, i)
	}
	return b.String()
}

// TestLimits checks the peak memory and the error for each oversized input. Linux starts a child's peak from
// its parent's size, so this process has to stay small.
func TestLimits(t *testing.T) {
	largeExpression := strings.Repeat("format('{0}{0}{0}{0}{0}{0}{0}{0}{0}', ", 6) + "'aaaaaaaa'))))))" // 4 MiB
	jobAliases, buildAxes := repeatNumbered(3999, "  j%[1]d: *a\n"), func(axes int) string { return repeatNumbered(axes, "        v%[1]d: [0,1,2,3,4,5,6,7,8,9]\n") }
	for _, c := range []struct{ name, text, expectedError string }{
		{"large file", onLinux + strings.Repeat("#", 1<<20), "file-too-large"},
		{"alias blow-up", onLinux + strategy + "        v0: &v0 [a]\n" + repeatNumbered(40, "        v%[1]d: &v%[1]d [*v%[2]d, *v%[2]d, *v%[2]d]\n"), "file-too-large"},
		{"deep flow", strings.Repeat("[", 100_000), "too-deep"},
		{"deep block", strings.Repeat("- ", 100_000), "too-deep"},
		{"tiny items", strings.Repeat("-\n", 520_000), "file-too-large"},
		{"tiny keys", strings.Repeat("?\n", 520_000), "file-too-large"},
		{"tiny flow mappings", strings.Repeat("- - {a,a,a,a,a,a,a,a}\n", 47_000), "file-too-large"},
		{"a billion rows", onLinux + strategy + buildAxes(9), "matrix-too-large"},
		{"include adds rows", onLinux + strategy + "        include:\n" + repeatNumbered(30_000, "        - k: %[1]d\n"), "matrix-too-large"},
		{"include widens rows", onLinux + fullGrid + "        include:\n" + repeatNumbered(20_000, "        - k%[1]d: 1\n"), "too-complex"},
		{"exclude in each job", onLinux + strategy + buildAxes(5) + "        exclude:\n" + repeatNumbered(10, "        - v1: %[2]d\n") + repeatNumbered(1000, "  j%[1]d: *a\n"), "too-complex"},
		{"large cell in each row", onLinux + fullGrid + "        c: [" + strings.Repeat("x", 900_000) + "]\n", "too-complex"},
		{"large name in each job", onLinux + "    name: ${{ " + largeExpression + " }}\n" + jobAliases, "too-complex"},
		{"large label in each job", oneJob + "    runs-on: ${{ " + largeExpression + " }}\n" + jobAliases, "too-complex"},
		{"large image in each job", onLinux + "    container: ${{ " + largeExpression + " }}\n" + jobAliases, "too-complex"},
		{"large variable in each job", onLinux + "    env:\n      A: ${{ secrets.A && " + largeExpression + " }}\n" + jobAliases, "too-complex"},
		{"calls that multiply", "on: push\njobs:\n  a:\n    uses: ./.github/workflows/w1.yml\n" + fullGrid, "too-many-jobs"},
		{"longest chain", strings.Replace(onLinux, "a: &a", "j0:", 1) + repeatNumbered(3999, "  j%[1]d:\n    needs: j%[2]d\n    runs-on: linux\n    steps:\n    - run: make\n"), ""},
		{"large event", onLinux, "limit of 25 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			files := map[string]string{"ci.yml": c.text, "w9.yml": strings.Replace(onLinux, "push", "workflow_call", 1)}
			for i := 1; i < 9; i++ {
				files[fmt.Sprintf("w%d.yml", i)] = fmt.Sprintf("on: workflow_call\njobs:\n  a:\n    uses: ./.github/workflows/w%d.yml\n", i+1) + fullGrid
			}
			workflows := filepath.Join(dir, ".github", "workflows")
			harness.RequireNoError(t, os.MkdirAll(workflows, 0o777))
			for name, text := range files {
				harness.RequireNoError(t, os.WriteFile(filepath.Join(workflows, name), []byte(text), 0o666))
			}
			command := exec.CommandContext(t.Context(), filepath.Join(harness.GetBinDir(t), "gha"), "validate", "--offline", "ci.yml")
			command.Dir, command.Env = workflows, harness.BuildEnviron(t, dir)
			if c.name == "large event" {
				event := filepath.Join(workflows, "w9.yml")
				harness.RequireNoError(t, os.Truncate(event, 1<<30))
				command.Args = append(command.Args, "--event-path", event)
			}
			out, err := command.CombinedOutput()
			if (err != nil) != (c.expectedError != "") || !strings.Contains(string(out), c.expectedError) || strings.Count(string(out), "error[") > 1 {
				t.Fatalf("expected only the error %q, got %v: %.500s", c.expectedError, err, out)
			}
			if peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10; peak > 100 {
				t.Errorf("expected a peak of at most 100 MiB, got %d MiB", peak)
			}
		})
	}
}

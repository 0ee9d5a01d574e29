package platforms_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/behaviour"
)

var runEveryCase = flag.Bool("every-case", false, "run all the behaviour cases on arm64, not every fourth")

// TestArm64_PassesBehaviourCases runs the behaviour cases with the arm64 tools under qemu-user. The steps run natively.
func TestArm64_PassesBehaviourCases(t *testing.T) {
	t.Parallel()
	const qemu = "qemu-aarch64-static"
	harness.RequireProgram(t, qemu)
	harness.RequireProgram(t, "node")
	binDir, wrapperDir := harness.CrossCompile(t, "linux/arm64", tools...), t.TempDir()
	for _, tool := range tools {
		if err := os.WriteFile(filepath.Join(wrapperDir, tool), fmt.Appendf(nil, "#!/bin/sh\nexec %s '%s/%s' \"$@\"\n", qemu, binDir, tool), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	runCase := func(t *testing.T, c *behaviour.Case, line string) {
		t.Parallel()
		c.RunAndAssert(t, c.NewEnv(t, "ARM="+wrapperDir), line)
	}
	for i, c := range behaviour.LoadCases(t) {
		if i%4 == 0 || *runEveryCase {
			t.Run(c.Name, func(t *testing.T) { runCase(t, c, `"$ARM/gha" run "$@" $SECRETS --results "$OUT" `+behaviour.Workflow) })
		}
	}
	t.Run("pipe", func(t *testing.T) {
		runCase(t, &behaviour.Case{
			Event: "push", Jobs: []string{"a=success"}, Log: []string{"on Linux ARM64"},
			Files: map[string]string{behaviour.Workflow: "on: push\njobs: {a: {runs-on: ubuntu-24.04-arm, steps: [run: echo on $RUNNER_OS $RUNNER_ARCH]}}"},
		}, `set -eo pipefail; gha plan "$@" >native.jsonl; PATH=$ARM:$PATH
gha-parse | gha-lock | gha-plan "$@" | gha-verify | tee arm.jsonl | gha-exec >"$OUT"; diff native.jsonl arm.jsonl`)
	})
}

// Package containers_test runs the built tools on a real rootless Podman, with the images of scripts/test-images.
package containers_test

import (
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/behaviour"
)

func TestScripts(t *testing.T) { harness.RunPodmanScripts(t, "testdata") }

// An isolated job behaves as one on the host does.
func TestIsolatedJob_PassesBehaviourCases(t *testing.T) {
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		for _, c := range behaviour.LoadCases(t) {
			t.Run(c.Name, func(t *testing.T) {
				t.Parallel()
				c.RunAndAssert(t, c.NewEnv(t, harness.GetPodmanEnviron()...), `gha run --isolate "$@" $SECRETS --results "$OUT" `+behaviour.Workflow)
			})
		}
	})
}

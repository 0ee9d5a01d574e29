package behaviour_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/behaviour"
)

// The command lines take the event's flags as arguments, and the secrets' as $SECRETS.
var commandLines = []struct{ name, line string }{
	{"gha", `gha run "$@" $SECRETS --results "$OUT" ` + behaviour.Workflow},
	{"pipe", `gha-parse ` + behaviour.Workflow + ` | gha-lock | gha-plan "$@" | gha-verify | gha-exec $SECRETS > "$OUT"`},
}

func TestRun_MatchesBehaviourCasesAndPipe(t *testing.T) {
	for _, c := range behaviour.LoadCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			if c.NeedsNode() {
				harness.RequireProgram(t, "node")
			}
			env := c.NewEnv(t)
			var recordSets [][]string
			for _, command := range commandLines {
				t.Run(command.name, func(t *testing.T) {
					recordSets = append(recordSets, normalizeRecords(c.RunAndAssert(t, env, command.line)))
				})
			}
			if len(recordSets) == len(commandLines) {
				if diff := cmp.Diff(recordSets[0], recordSets[1]); diff != "" {
					t.Errorf("the records differ (-gha +pipe):\n%s", diff)
				}
			}
		})
	}
}

// nondeterministicFields matches the times of a result, and the steps that a job reached before fail-fast cancelled it.
var nondeterministicFields = regexp.MustCompile(`,"(started|run_id|duration_ms)":[^,}]+|("reason":"fail-fast","message":"[^"]*")(,"step":"[^"]*")?(?:.*,"steps":.*)?`)

func normalizeRecords(records []byte) []string {
	return slices.Sorted(strings.Lines(nondeterministicFields.ReplaceAllString(string(records), "$2")))
}

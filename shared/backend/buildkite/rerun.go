package buildkite

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// When GitHub runs a failed job again, it also runs that job's dependents again. Buildkite runs only
// those that have not started. A job that starts after a failure and skips work therefore fails its
// step: the build has failed already, and cannot pass until this job has been retried too.

// listStepsToRetry returns, in dependency order, the keys of the failed steps behind
// the fetched manifests, and of the steps whose results depend on those failures.
func (l *needsLoader) listStepsToRetry() (stepKeys []string) {
	isListed := map[string]bool{}
	for _, needKey := range slices.Sorted(maps.Keys(l.manifests)) {
		m := l.manifests[needKey]
		if m == nil || !m.Result.FailsRun() && len(m.StepsToRetry) == 0 {
			continue
		}
		for _, stepKey := range append(slices.Clip(m.StepsToRetry), needKey) {
			if !isListed[stepKey] {
				isListed[stepKey] = true
				stepKeys = append(stepKeys, stepKey)
			}
		}
	}
	return stepKeys
}

// mayHaveSkippedWork reports whether other results of the needs of node could run something that result has skipped.
func mayHaveSkippedWork(node *plan.Node, result *stream.Result) bool {
	hasSkippedStep := slices.ContainsFunc(result.Steps, func(step stream.StepResult) bool { return step.Outcome == stream.Skipped && step.Phase == "" })
	return result.Result == stream.Skipped || !result.FailsRun() && hasSkippedStep && canStepsReadNeeds(node)
}

// canStepsReadNeeds reports whether a value from `needs` can reach the steps of node, directly or through a call's inputs.
func canStepsReadNeeds(node *plan.Node) bool {
	if slices.ContainsFunc(node.Definition.Steps, func(step *workflow.Step) bool { return mentionsNeeds(step.Templates(), "") }) {
		return true
	}
	for ; node != nil; node = node.Workflow.Caller {
		if mentionsNeeds(node.Definition.Templates(), "if") {
			return true
		}
	}
	return false
}

func mentionsNeeds(fields iter.Seq2[string, *workflow.Template], ignoredKey string) bool {
	for key, field := range fields {
		for template := range field.Expressions() {
			if key != ignoredKey && template.Text.Mentions("needs") {
				return true
			}
		}
	}
	return false
}

func newRetryRequiredError(stepKeys []string) error {
	return newRefusalErrorf("the job skipped work after an earlier job failed, so the build must not pass without it: retry %s, and then this job",
		strings.Join(stepKeys, ", then "))
}

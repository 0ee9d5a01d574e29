package buildkite

import (
	"context"
	"slices"
	"time"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// Cancelling a Buildkite step also blocks its always() dependents, so the rows of a matrix cancel
// themselves. A failed row writes its step key to the build's meta-data, which the others poll.
// Any job can write meta-data, so a row acts only on the attested manifest of that step.

// The polling interval grows linearly between these bounds.
const (
	minPollInterval = 500 * time.Millisecond
	maxPollInterval = 10 * time.Second
)

// A matrixLevel is a job, or a call that leads to it, with the row that contains the running plan.
type matrixLevel struct {
	node *plan.Node
	row  stream.Row
}

// listMatrixLevels returns the levels of p, a plan of node, outermost first.
func listMatrixLevels(node *plan.Node, p *stream.Plan) []matrixLevel {
	levels := []matrixLevel{{node, p.Row}}
	for instance := node.Workflow; instance.Caller != nil; instance = instance.Caller.Workflow {
		levels = append(levels, matrixLevel{instance.Caller, instance.Call.Row})
	}
	slices.Reverse(levels)
	return levels
}

func (l matrixLevel) isFailFast() bool { return l.row.FailFast && l.row.Total > 1 }

func (l matrixLevel) metaDataKey() string { return "gha-fail-fast:" + pipeline.FormatNodeKey(l.node) }

// collectSiblings returns the plans of the level's other rows, by step key.
func (l matrixLevel) collectSiblings() map[string]*stream.Plan {
	siblings := map[string]*stream.Plan{}
	for _, p := range l.node.Plans {
		if p.Row.Index != l.row.Index {
			siblings[pipeline.FormatPlanKey(p)] = p
		}
	}
	for _, call := range l.node.Calls {
		if call.Call.Row.Index == l.row.Index {
			continue
		}
		call.Walk(func(node *plan.Node) {
			for _, p := range node.Plans {
				siblings[pipeline.FormatPlanKey(p)] = p
			}
		})
	}
	return siblings
}

// triggersFailFast excludes a job that Buildkite will retry, and one that the runner never started.
func triggersFailFast(result *stream.Result) bool {
	return result.FailsRun() && !isRetryable(result) && result.Reason != stream.ReasonFailFast && !result.Started.IsZero()
}

// signalSiblings makes the other rows of each fail-fast matrix that contains t cancel themselves.
func (r *run) signalSiblings(ctx context.Context, t task) {
	for _, level := range listMatrixLevels(t.node, t.plan) {
		if !level.isFailFast() {
			continue
		}
		if err := r.job.Agent.PostMetaData(ctx, level.metaDataKey(), pipeline.FormatPlanKey(t.plan)); err != nil {
			r.job.Logf("fail-fast could not signal the other rows: %v", err)
		}
	}
}

// watchSiblings returns a context that is cancelled when another row of level fails. A retried job ignores its siblings.
func (r *run) watchSiblings(ctx context.Context, level matrixLevel) (_ context.Context, stop func()) {
	if !level.isFailFast() || r.job.Env.IsRetry {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	siblings := level.collectSiblings()
	pollSiblings := func() {
		if failed := r.findFailedSibling(ctx, level, siblings); failed != nil {
			cancel(stream.NewCancellation(stream.ReasonFailFast, "%s failed", failed.Name))
		}
	}
	pollSiblings()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for interval := minPollInterval; retry.Sleep(ctx, interval) == nil; interval = min(interval+minPollInterval/2, maxPollInterval) {
			pollSiblings()
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}

// findFailedSibling returns nil after any error, so that the job continues.
func (r *run) findFailedSibling(ctx context.Context, level matrixLevel, siblings map[string]*stream.Plan) *stream.Plan {
	stepKey, _ := r.job.Agent.PollMetaData(ctx, level.metaDataKey())
	sibling := siblings[stepKey]
	if sibling == nil {
		return nil
	}
	m, _ := r.fetchManifest(ctx, sibling)
	if m == nil || !triggersFailFast(&m.Result) || r.job.Agent.VerifyUploader(ctx, stepKey, m.artifactPath, m.Attestation) != nil {
		return nil
	}
	return sibling
}

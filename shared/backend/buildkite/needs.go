package buildkite

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxConcurrentFetches bounds the number of agent processes.
const maxConcurrentFetches = 32

// A manifestSource returns the manifest of a plan, or nil if its step published none.
type manifestSource func(context.Context, *stream.Plan) (*manifest, error)

// A needsLoader records the outcomes of jobs that ran on other agents.
type needsLoader struct {
	state         *jobstate.State
	stageResults  pipeline.StageResults
	fetchManifest manifestSource
	// manifests are those fetched so far, by step key. An entry is nil if its step published none.
	manifests  map[string]*manifest
	isRecorded map[*plan.Node]bool
}

func (r *run) newNeedsLoader(source manifestSource) *needsLoader {
	return &needsLoader{r.state, r.stageResults, source, map[string]*manifest{}, map[*plan.Node]bool{}}
}

// newManifestSource returns a source that downloads and verifies manifests for step. Unless step allows
// a dependency to fail, Buildkite has already confirmed that its dependencies passed.
func (r *run) newManifestSource(step *pipeline.Step) manifestSource {
	allowsFailure := step.AllowsDependencyFailure()
	return func(ctx context.Context, p *stream.Plan) (*manifest, error) {
		m, err := r.fetchManifest(ctx, p)
		if err != nil {
			return nil, err
		}
		if m != nil && (allowsFailure || m.failsStep()) {
			if err := r.verifyManifest(ctx, p, m); err != nil {
				return nil, err
			}
		}
		for _, stage := range r.record.Stages {
			if recorded, ok := stage.Manifests[pipeline.FormatPlanKey(p)]; ok && stream.ComputeDigest(recorded) != stream.ComputeDigest(m) {
				return nil, newRefusalErrorf("the result of %s has changed since later jobs were planned from it: start a new build", p.Name)
			}
		}
		return m, nil
	}
}

func (l *needsLoader) fetchManifests(ctx context.Context, plans []*stream.Plan) error {
	plans = slices.DeleteFunc(plans, func(p *stream.Plan) bool {
		_, isFetched := l.manifests[pipeline.FormatPlanKey(p)]
		return isFetched
	})
	fetched := make([]*manifest, len(plans))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentFetches)
	for i, p := range plans {
		group.Go(func() (err error) {
			fetched[i], err = l.fetchManifest(ctx, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, p := range plans {
		l.manifests[pipeline.FormatPlanKey(p)] = fetched[i]
	}
	return nil
}

// loadNeeds records the outcomes of the needs of node and of its callers.
func (l *needsLoader) loadNeeds(ctx context.Context, node *plan.Node) error {
	needs := pipeline.CollectNeeds(node)
	slices.Reverse(needs) // a called job's condition can read the outputs of its caller's needs
	return l.loadOutcomes(ctx, needs)
}

// loadOutcomes fetches the manifests that nodes depend on concurrently, and records their outcomes.
func (l *needsLoader) loadOutcomes(ctx context.Context, nodes []*plan.Node) error {
	if err := l.fetchManifests(ctx, pipeline.FindResultProducers(nodes)); err != nil {
		return err
	}
	return l.recordOutcomes(ctx, nodes)
}

func (l *needsLoader) recordOutcomes(ctx context.Context, nodes []*plan.Node) error {
	for _, node := range nodes {
		if l.isRecorded[node] {
			continue
		}
		l.isRecorded[node] = true
		recordOutcome := l.recordFromManifests
		if len(pipeline.FilterRunnablePlans(node)) == 0 {
			recordOutcome = l.recordWithoutManifest
		}
		if err := recordOutcome(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

// recordWithoutManifest records the outcome of a call, or of a job that used no agent.
func (l *needsLoader) recordWithoutManifest(ctx context.Context, node *plan.Node) error {
	if err := l.recordOutcomes(ctx, node.Needs()); err != nil {
		return err
	}
	for _, call := range node.Calls {
		if err := l.recordOutcomes(ctx, call.Nodes); err != nil {
			return err
		}
	}
	switch aborted := l.stageResults[node.Ref()]; {
	case aborted != nil:
		l.state.RecordResult(node, aborted.Result)
	case len(node.Calls) == 0:
		l.state.RecordResult(node)
	default:
		// An error fails the call. Unless the call has an outputs step to report it, the current step must.
		if err := l.state.RecordCallResult(node); err != nil && !pipeline.HasOutputsStep(node) {
			return stream.AsJobError(err, stream.ReasonInvalid)
		}
	}
	return nil
}

func (l *needsLoader) recordFromManifests(ctx context.Context, node *plan.Node) error {
	var (
		results  []*stream.Result
		upstream plan.UpstreamStatus
	)
	for _, p := range pipeline.FilterRunnablePlans(node) {
		m := l.manifests[pipeline.FormatPlanKey(p)]
		if m == nil {
			return l.recordBlockedJob(ctx, node, p)
		}
		results = append(results, &m.Result)
		upstream = upstream.Merge(m.Upstream)
	}
	slices.SortStableFunc(results, func(a, b *stream.Result) int { return computeEndTime(a).Compare(computeEndTime(b)) })
	l.state.RecordRemoteResult(node, upstream, results...)
	return nil
}

func computeEndTime(result *stream.Result) time.Time {
	return result.Started.Add(time.Duration(result.DurationMS) * time.Millisecond)
}

// recordBlockedJob accepts a missing manifest only if the job's condition is false, so that it cannot have run.
func (l *needsLoader) recordBlockedJob(ctx context.Context, node *plan.Node, missing *stream.Plan) error {
	if err := l.loadNeeds(ctx, node); err != nil {
		return err
	}
	if jobErr, ok := errors.AsType[*stream.JobError](l.state.EvaluateCallChain(node)); !ok || jobErr.Status != stream.Skipped {
		return newRefusalErrorf("the result of %s is missing: its agent may have been lost; retry that job, and then this one", missing.Name)
	}
	l.state.RecordResult(node)
	return nil
}

// listResults returns the fetched results, sorted by step key.
func (l *needsLoader) listResults() (results []*stream.Result) {
	for _, stepKey := range slices.Sorted(maps.Keys(l.manifests)) {
		if m := l.manifests[stepKey]; m != nil {
			results = append(results, &m.Result)
		}
	}
	return results
}

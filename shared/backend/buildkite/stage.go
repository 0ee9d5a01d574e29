package buildkite

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// A stageRecord has the inputs and decisions of one stage, but no plans: each job plans again from Manifests.
type stageRecord struct {
	Jobs      []stagedJob          `json:"jobs"`
	Manifests map[string]*manifest `json:"manifests"`
}

type stagedJob struct {
	stream.JobRef
	Aborted *pipeline.AbortedJob `json:"aborted,omitempty"`
}

// runStage plans the deferred jobs of step, and uploads them and their dependents.
func (r *run) runStage(ctx context.Context, step *pipeline.Step) error {
	workflow := step.DeferredNodes[0].Workflow.TopLevel
	if err := errors.Join(r.verifyReproducible(workflow), r.verifyStageInputs(ctx, step)); err != nil {
		return err
	}
	isUploaded := map[string]bool{}
	for _, existing := range r.buildSteps() {
		for _, existingStep := range existing.Steps {
			isUploaded[existingStep.Key] = true
		}
	}

	loader := r.newNeedsLoader(r.newManifestSource(step))
	stage := stageRecord{Manifests: loader.manifests}
	for _, node := range step.DeferredNodes {
		aborted, err := r.planDeferredJob(ctx, loader, node)
		if err != nil {
			return err
		}
		r.recordStageResult(node, aborted)
		stage.Jobs = append(stage.Jobs, stagedJob{node.Ref(), aborted})
	}
	r.record.Stages = append(r.record.Stages, stage)
	data, err := json.Marshal(r.record)
	if err != nil {
		return err
	}
	r.pin.Record = computeDigest(data)
	r.pin.StageID = r.job.Env.ID
	path := r.pin.ArtifactPath(pipeline.StageDir, pipeline.FormatHex(r.pin.Record))
	return r.publishSteps(ctx, artifactBatch{contents: map[string][]byte{path: data}}, func(r *run) []*pipeline.Workflow {
		return slices.DeleteFunc(r.buildSteps(), func(candidate *pipeline.Workflow) bool {
			candidate.Steps = slices.DeleteFunc(candidate.Steps, func(step *pipeline.Step) bool { return isUploaded[step.Key] })
			return candidate.Name != workflow.Name() || len(candidate.Steps) == 0
		})
	})
}

// planDeferredJob expands node, or returns the outcome with which it ends instead. An error fails the stage.
func (r *run) planDeferredJob(ctx context.Context, loader *needsLoader, node *plan.Node) (*pipeline.AbortedJob, error) {
	if err := loader.loadNeeds(ctx, node); err != nil {
		return nil, err
	}
	abortJob := func(cause error) *pipeline.AbortedJob {
		result := stream.AsJobError(cause, stream.ReasonInvalid).ToResult(r.state.Bind(node).NewPlaceholderPlan())
		r.job.Logf("%s: %s: %s", result.Name, result.Result, result.Message)
		return &pipeline.AbortedJob{Result: result, AfterFailure: len(loader.listStepsToRetry()) > 0}
	}
	plans, err := r.expandJob(node)
	if err != nil {
		return abortJob(err), nil
	}
	if err := r.resolveQueues(ctx, plans); err != nil {
		return nil, err
	}
	for _, p := range plans {
		if message := r.record.ResolveTarget(p).ErrorMessage; message != "" {
			return abortJob(newRefusalErrorf("%s: %s", p.Name, message)), nil
		}
	}
	return nil, nil
}

// expandJob plans a deferred job whose needs are loaded, and returns its runnable plans.
func (r *run) expandJob(node *plan.Node) (plans []*stream.Plan, _ error) {
	if err := r.state.EvaluateCallChain(node); err != nil {
		return nil, err
	}
	expanded, err := r.state.ExpandDeferred(node)
	if err != nil {
		return nil, err
	}
	expanded.Walk(func(inner *plan.Node) { plans = append(plans, pipeline.FilterRunnablePlans(inner)...) })
	return plans, nil
}

func (r *run) recordStageResult(node *plan.Node, aborted *pipeline.AbortedJob) {
	r.stageResults[node.Ref()] = aborted
	if aborted != nil {
		r.state.AbortDeferred(node, aborted.Result)
	}
}

// replayStages repeats the expansions of the record's stages, from the manifests that they recorded.
func (r *run) replayStages(ctx context.Context) error {
	for _, stage := range r.record.Stages {
		loader := r.newNeedsLoader(func(_ context.Context, p *stream.Plan) (*manifest, error) {
			return stage.Manifests[pipeline.FormatPlanKey(p)], nil
		})
		deferredNodes := r.indexDeferredNodes()
		for _, job := range stage.Jobs {
			node := deferredNodes[job.JobRef]
			if node == nil {
				return r.newNotAdmittedError()
			}
			err := loader.loadNeeds(ctx, node)
			if err == nil && job.Aborted == nil {
				_, err = r.expandJob(node)
			}
			if err != nil {
				return newRefusalErrorf("planning %s again: %v", job.Node, err)
			}
			r.recordStageResult(node, job.Aborted)
		}
	}
	return nil
}

func (r *run) indexDeferredNodes() map[stream.JobRef]*plan.Node {
	nodes := map[stream.JobRef]*plan.Node{}
	for _, root := range r.workflows {
		r.state.ApplyExpansions(root).Walk(func(node *plan.Node) {
			if node.Deferred != nil {
				nodes[node.Ref()] = node
			}
		})
	}
	return nodes
}

// verifyStageInputs checks, for step, that the manifests that earlier stages used have not changed.
func (r *run) verifyStageInputs(ctx context.Context, step *pipeline.Step) error {
	recorded := map[string]*manifest{}
	for _, stage := range r.record.Stages {
		maps.Copy(recorded, stage.Manifests)
	}
	var plans []*stream.Plan
	r.walkNodes(func(node *plan.Node) {
		for _, p := range pipeline.FilterRunnablePlans(node) {
			if _, ok := recorded[pipeline.FormatPlanKey(p)]; ok {
				plans = append(plans, p)
			}
		}
	})
	return r.newNeedsLoader(r.newManifestSource(step)).fetchManifests(ctx, plans)
}

// verifyReproducible plans workflow again from the importer's inputs, and checks that each uploaded plan recurs.
func (r *run) verifyReproducible(workflow *stream.Workflow) error {
	replanned := stream.New(r.stream.Begin.Dir)
	replanned.Workflows = []*stream.Workflow{workflow}
	replanned.Events = r.stream.Events
	replanned.Facts = r.stream.Facts
	replanned.Locks = r.stream.Locks
	if err := plan.Run(replanned, r.record.Runners); err != nil {
		return newRefusalErrorf("planning %s again: %w", workflow.Name(), err)
	}
	isReproduced := map[stream.Digest]bool{}
	for _, p := range replanned.Plans {
		isReproduced[computeDigestWithoutGrants(p)] = true
	}
	for _, p := range r.stream.Plans {
		if p.Workflow == workflow.Name() && !isReproduced[computeDigestWithoutGrants(p)] {
			return newRefusalErrorf("planning %s again does not give the job %s that the importer uploaded", workflow.Name(), p.Name)
		}
	}
	return nil
}

// computeDigestWithoutGrants omits the grants because the admission check has already recomputed them.
func computeDigestWithoutGrants(p *stream.Plan) stream.Digest {
	return stream.ComputeDigest([]any{p.Definition, p.Name, p.Row, p.Skip, p.Runner, p.Concurrency})
}

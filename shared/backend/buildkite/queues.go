package buildkite

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/stream"
)

const maxRequirementsPerRequest = 100

type runnerRequirement struct {
	ID       string         `json:"id"`
	Selector runnerSelector `json:"selector"`
}

type runnerSelector struct {
	Labels []string `json:"labels"`
}

type runnerResolution struct {
	ID       string           `json:"id"`
	Target   *pipeline.Target `json:"target"`
	Error    *codedMessage    `json:"error"`
	Warnings []codedMessage   `json:"warnings"`
}

type codedMessage struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// resolveQueues gets queues from Buildkite for those plans that the configuration does not place,
// and then checks every plan's queue against the policy.
func (r *run) resolveQueues(ctx context.Context, plans []*stream.Plan) error {
	if r.job.Agent != nil {
		if err := r.resolveLabels(ctx, r.filterUnresolvedPlans(plans)); err != nil {
			return err
		}
	}
	r.walkNodes(func(node *plan.Node) {
		for _, p := range pipeline.FilterRunnablePlans(node) {
			target := r.record.ResolveQueue(p)
			if diagnostic := policy.CheckQueue(r.policy.Policy, node, cmp.Or(target.Queue, "default")); diagnostic != nil && target.ErrorMessage == "" {
				r.record.SetResolvedTarget(p, pipeline.Target{ErrorMessage: diagnostic.Error()})
			}
		}
	})
	return nil
}

// filterUnresolvedPlans returns one of plans for each distinct set of labels that has no target.
func (r *run) filterUnresolvedPlans(plans []*stream.Plan) (unresolved []*stream.Plan) {
	seen := map[string]bool{}
	for _, p := range plans {
		selector := pipeline.FormatSelector(p)
		_, isConfigured := r.record.FindConfiguredPlacement(p)
		_, isResolved := r.record.ResolvedTargets[selector]
		if !isConfigured && !isResolved && !seen[selector] && p.Runner.Group == "" {
			seen[selector] = true
			unresolved = append(unresolved, p)
		}
	}
	return unresolved
}

func (r *run) resolveLabels(ctx context.Context, plans []*stream.Plan) error {
	for batch := range slices.Chunk(plans, maxRequirementsPerRequest) {
		resolutions, err := r.job.requestResolutions(ctx, batch)
		switch agent.GetStatusCode(err) {
		case http.StatusNotFound, http.StatusForbidden, http.StatusUnauthorized:
			r.job.Logf("Buildkite does not resolve runner labels here, so Ubuntu jobs without a [[runners]] entry go to the default queue")
			return nil
		}
		if err != nil {
			return classifyError(err)
		}
		for i, p := range batch {
			if err := r.applyResolution(p, resolutions[strconv.Itoa(i)]); err != nil {
				return err
			}
		}
	}
	return nil
}

// requestResolutions returns resolutions by ID, which is the decimal index in plans.
func (j *Job) requestResolutions(ctx context.Context, plans []*stream.Plan) (map[string]runnerResolution, error) {
	request := struct {
		SupportsAgentTags bool                `json:"supports_agent_tags"`
		Requirements      []runnerRequirement `json:"requirements"`
	}{SupportsAgentTags: true}
	for i, p := range plans {
		request.Requirements = append(request.Requirements, runnerRequirement{strconv.Itoa(i), runnerSelector{p.Runner.Labels}})
	}
	var response struct {
		Resolutions []runnerResolution `json:"resolutions"`
	}
	err := agent.RetryTransient(ctx, func() error { return j.Agent.Post(ctx, "github-actions/runners", request, &response) })
	resolutions := map[string]runnerResolution{}
	for _, resolution := range response.Resolutions {
		resolutions[resolution.ID] = resolution
	}
	return resolutions, err
}

func (r *run) applyResolution(p *stream.Plan, resolution runnerResolution) error {
	var target pipeline.Target
	switch {
	case resolution.Error != nil:
		target.ErrorMessage = fmt.Sprintf("Buildkite returned %q (%s)", resolution.Error.Message, resolution.Error.Code)
	case resolution.Target == nil || resolution.Target.Queue == "":
		return stream.NewFailure(stream.ReasonOutage, "Buildkite returned no queue for the runner labels %q", p.Runner.Labels)
	default:
		target = *resolution.Target
		delete(target.Agents, "queue") // the policy checks only target.Queue
	}
	for _, warning := range resolution.Warnings {
		r.job.Logf("runs-on %q: %s", p.Runner.Labels, warning.Message)
	}
	r.record.SetResolvedTarget(p, target)
	return nil
}

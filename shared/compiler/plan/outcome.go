package plan

import (
	"slices"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// An Outcome is the state of a job as the expressions of its dependents see it.
// The zero value describes a job that has not finished.
type Outcome struct {
	Status   stream.Status
	Outputs  *expr.Object
	Upstream UpstreamStatus
}

// UpstreamStatus summarizes the transitive needs of a job. GitHub's status
// functions consider all of them, not only the direct needs.
type UpstreamStatus struct {
	Failed       bool `json:"failed,omitempty"`
	Unsuccessful bool `json:"unsuccessful,omitempty"`
	pending      bool // at least one has not finished
}

// Merge returns the summary of both sets of jobs.
func (u UpstreamStatus) Merge(other UpstreamStatus) UpstreamStatus {
	return UpstreamStatus{u.Failed || other.Failed, u.Unsuccessful || other.Unsuccessful, u.pending || other.pending}
}

func (u UpstreamStatus) addStatus(status stream.Status) UpstreamStatus {
	return u.Merge(UpstreamStatus{
		Failed:       status == stream.Failure,
		Unsuccessful: status != "" && status != stream.Success,
		pending:      status == "",
	})
}

// SummarizeUpstream summarizes the transitive needs of n, from the outcomes that n is bound to.
func (n *Node) SummarizeUpstream() (upstream UpstreamStatus) {
	for _, outcome := range n.needOutcomes {
		upstream = upstream.addStatus(outcome.Status).Merge(outcome.Upstream)
	}
	return upstream
}

// inferNeedOutcomes records what the plans alone show about the needs of n: which are
// always skipped. It is part of building a graph, and must be called in dependency order.
func (n *Node) inferNeedOutcomes() {
	for i, need := range n.needs {
		n.needOutcomes[i] = Outcome{Upstream: need.getUpstream()}
		if len(need.Plans) == 1 && need.Plans[0].Skip {
			n.needOutcomes[i].Status = stream.Skipped
			n.needOutcomes[i].Outputs = expr.NewObject()
		}
	}
}

// Bind returns a copy of n whose expressions see the outcomes that lookup finds for its needs.
// The copy belongs to workflow, which is n.In or the result of [WorkflowInstance.Bind] on it.
func (n *Node) Bind(workflow *WorkflowInstance, lookup func(*Node) (Outcome, bool)) *Node {
	bound := newNode(n.Definition, workflow)
	bound.needs = n.needs
	bound.copyState(n)
	bound.Calls = n.Calls
	for i, need := range n.needs {
		if outcome, ok := lookup(need); ok {
			bound.needOutcomes[i] = outcome
		}
	}
	return bound
}

// Bind returns a copy of a called workflow whose inputs are evaluated in the scope of
// caller, which is the result of [Node.Bind] on in.Caller.
func (in *WorkflowInstance) Bind(caller *Node) *WorkflowInstance {
	bound := in.cloneWithCaller(caller)
	bound.Nodes, bound.byID = in.Nodes, in.byID
	return bound
}

// EvaluateOutputs adds the non-empty outputs of a called workflow to outputs.
// jobOutcomes has one entry for each of in.Nodes.
func (in *WorkflowInstance) EvaluateOutputs(jobOutcomes []Outcome, outputs *expr.Object) error {
	outer, err := in.NewScope()
	if err != nil {
		return err
	}
	jobs := buildOutcomeContext(in.Nodes, jobOutcomes)
	scope := &expr.Scope{Budget: in.budget, Context: func(name string) expr.Value {
		if name == "jobs" {
			return jobs
		}
		return outer.Context(name)
	}}
	for _, output := range in.getCallTrigger().Outputs {
		text, err := output.Value.AsString(scope)
		if err != nil {
			return in.File.WrapError(err)
		}
		if text != "" {
			outputs.SetString(output.Name, text)
		}
	}
	return nil
}

// buildOutcomeContext returns the value of the `needs` or `jobs` context.
func buildOutcomeContext(nodes []*Node, outcomes []Outcome) *expr.Object {
	context := expr.NewObject()
	for i, n := range nodes {
		if outcome := outcomes[i]; outcome.Status == "" {
			context.Set(n.Definition.ID, expr.Anything)
		} else {
			context.Set(n.Definition.ID, expr.NewObject().SetString("result", string(outcome.Status)).Set("outputs", outcome.Outputs))
		}
	}
	return context
}

// RunsAfterFailure reports whether the job's `if` can be true when one of its needs has not succeeded.
func (n *Node) RunsAfterFailure() bool { return n.Definition.If.ChecksStatus() }

// EvaluateCondition evaluates the job's own `if` with the outcomes that n is bound to.
// cancelled is the value of cancelled(), which is unknown at plan time.
func (n *Node) EvaluateCondition(cancelled expr.Value) (expr.Value, error) {
	scope, err := n.NewScope(nil)
	if err != nil {
		return nil, err
	}
	scope.Call = func(function string, jobIDs []expr.Value) (expr.Value, error) {
		upstream := n.getUpstream()
		if len(jobIDs) > 0 {
			upstream = n.summarizeNeeds(jobIDs)
		}
		switch {
		case function == "always":
			return expr.Bool(true), nil
		case function == "cancelled":
			return cancelled, nil
		case function == "success" && (upstream.Unsuccessful || cancelled == expr.Bool(true)):
			return expr.Bool(false), nil
		case function == "failure" && (upstream.Failed || !upstream.pending):
			return expr.Bool(upstream.Failed), nil
		case upstream.pending || !expr.IsKnown(cancelled):
			return expr.EitherBool, nil
		}
		return expr.Bool(true), nil
	}
	value, err := n.Definition.If.EvalCondition(scope)
	return value, n.Workflow.File.WrapError(err)
}

// summarizeNeeds serves success('build') and failure('build'), which consider only the jobs in jobIDs.
func (n *Node) summarizeNeeds(jobIDs []expr.Value) (upstream UpstreamStatus) {
	for i, need := range n.needs {
		if slices.ContainsFunc(jobIDs, func(id expr.Value) bool { return expr.Equal(id, expr.String(need.Definition.ID)) }) {
			upstream = upstream.addStatus(n.needOutcomes[i].Status)
		}
	}
	return upstream
}

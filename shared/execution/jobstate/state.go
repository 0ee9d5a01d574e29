// Package jobstate holds the state of a run: which jobs have finished, with which
// outputs, and what each deferred job was expanded to.
//
// A [plan.Graph] never changes. A [State] sits beside it, and both back ends use it to
// record results, evaluate conditions and expand deferred jobs. A State is a function
// of the graph and of `result` records, so those records are its serialized form:
// [State.Restore] rebuilds it from them. [Select] chooses the subgraph to run.
package jobstate

import (
	"maps"
	"slices"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// State is the state of one run. It identifies jobs by name, so any copy of a node
// refers to the same entry. Its methods are safe for concurrent use.
type State struct {
	runners config.Runners
	policy  policy.Options

	mu             sync.Mutex
	outcomes       map[stream.JobRef]plan.Outcome
	expansions     map[stream.JobRef]*plan.Node
	boundWorkflows map[*plan.WorkflowInstance]*plan.WorkflowInstance // so that a call's inputs are evaluated once

	expansionMu   sync.Mutex // held for a whole expansion; taken before mu
	remainingJobs int        // of plan.MaxJobs
}

// New returns the state of a run of s in which no job has finished. Deferred jobs
// are planned for runners, and admitted under policyOptions.
func New(s *stream.Stream, runners config.Runners, policyOptions policy.Options) *State {
	return &State{
		runners:        runners,
		policy:         policyOptions,
		outcomes:       map[stream.JobRef]plan.Outcome{},
		expansions:     map[stream.JobRef]*plan.Node{},
		boundWorkflows: map[*plan.WorkflowInstance]*plan.WorkflowInstance{},
		remainingJobs:  plan.MaxJobs - len(s.Plans) - len(s.Deferred),
	}
}

// GetOutcome returns the outcome recorded for n, or the zero value if n has not finished.
func (s *State) GetOutcome(n *plan.Node) plan.Outcome {
	outcome, _ := s.lookupOutcome(n)
	return outcome
}

func (s *State) lookupOutcome(n *plan.Node) (plan.Outcome, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	outcome, ok := s.outcomes[n.Ref()]
	return outcome, ok
}

func (s *State) setOutcome(n *plan.Node, outcome plan.Outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes[n.Ref()] = outcome
}

// Bind returns a copy of n whose `needs` and `inputs` contexts show the results recorded so far.
func (s *State) Bind(n *plan.Node) *plan.Node {
	return n.Bind(s.BindWorkflow(n.Workflow), s.lookupOutcome)
}

// BindWorkflow returns a copy of workflow whose `inputs` context shows the results recorded so far.
func (s *State) BindWorkflow(workflow *plan.WorkflowInstance) *plan.WorkflowInstance {
	if workflow.Caller == nil {
		return workflow
	}
	s.mu.Lock()
	bound := s.boundWorkflows[workflow]
	s.mu.Unlock()
	if bound != nil {
		return bound
	}
	isFinal := s.hasNeedOutcomes(workflow.Caller)
	bound = workflow.Bind(s.Bind(workflow.Caller))
	if isFinal {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.boundWorkflows[workflow] = bound
	}
	return bound
}

// hasNeedOutcomes reports whether all the needs of n, and of the calls that lead to n, have finished.
func (s *State) hasNeedOutcomes(n *plan.Node) bool {
	for ; n != nil; n = n.Workflow.Caller {
		if slices.ContainsFunc(n.Needs(), func(need *plan.Node) bool { return s.GetOutcome(need).Status == "" }) {
			return false
		}
	}
	return true
}

// RecordResult records the results of the rows of n, which must be in order of completion:
// as on GitHub, an output keeps its last non-empty value. A job with no results is skipped.
func (s *State) RecordResult(n *plan.Node, results ...*stream.Result) {
	s.RecordRemoteResult(n, s.Bind(n).SummarizeUpstream(), results...)
}

// RecordRemoteResult is [State.RecordResult] for a job that ran in another process,
// whose own needs are known only by their summary, upstream.
func (s *State) RecordRemoteResult(n *plan.Node, upstream plan.UpstreamStatus, results ...*stream.Result) {
	outcome := plan.Outcome{Status: stream.Skipped, Outputs: expr.NewObject(), Upstream: upstream}
	for _, result := range results {
		outcome.Status = outcome.Status.Merge(result.Conclusion())
		for _, name := range slices.Sorted(maps.Keys(result.Outputs)) {
			if value := result.Outputs[name]; value != "" {
				outcome.Outputs.SetString(name, value)
			}
		}
	}
	s.setOutcome(n, outcome)
}

// RecordCallResult derives the outcome of a reusable workflow call from the outcomes of the called
// jobs. If a workflow output cannot be evaluated, the call is recorded as failed and the error is returned.
func (s *State) RecordCallResult(n *plan.Node) (err error) {
	outcome := plan.Outcome{Status: stream.Skipped, Outputs: expr.NewObject(), Upstream: s.Bind(n).SummarizeUpstream()}
	for _, called := range s.Resolve(n).Calls {
		rowStatus := stream.Skipped
		jobOutcomes := make([]plan.Outcome, len(called.Nodes))
		for i, job := range called.Nodes {
			jobOutcomes[i] = s.GetOutcome(job)
			rowStatus = rowStatus.Merge(jobOutcomes[i].Status)
		}
		outcome.Status = outcome.Status.Merge(rowStatus)
		if rowStatus != stream.Skipped && err == nil {
			err = s.BindWorkflow(called).EvaluateOutputs(jobOutcomes, outcome.Outputs)
		}
	}
	if err != nil {
		outcome.Status = stream.Failure
	}
	s.setOutcome(n, outcome)
	return err
}

package jobstate

import (
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/stream"
)

// ExpandDeferred plans and admits a deferred job whose needs have finished, and returns
// the node that replaces it. All the expansions of a run share the limit [plan.MaxJobs].
func (s *State) ExpandDeferred(n *plan.Node) (*plan.Node, error) {
	s.expansionMu.Lock()
	defer s.expansionMu.Unlock()
	expanded, err := policy.ExpandDeferred(s.Bind(n), s.runners, s.remainingJobs+countJobs(s.Resolve(n)), s.policy)
	if err != nil {
		return nil, err
	}
	s.replaceNode(n, expanded)
	return expanded, nil
}

// AbortDeferred records that a deferred job ended with result and has no plans, discarding any expansion.
func (s *State) AbortDeferred(n *plan.Node, result *stream.Result) {
	s.expansionMu.Lock()
	defer s.expansionMu.Unlock()
	s.replaceNode(n, n.WithoutPlans())
	s.RecordResult(n, result)
}

func (s *State) replaceNode(deferred, replacement *plan.Node) {
	s.remainingJobs += countJobs(s.Resolve(deferred)) - countJobs(replacement)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expansions[replacement.Ref()] = replacement
}

// countJobs returns how much of [plan.MaxJobs] n uses: one for each plan and deferred job, and at least one.
func countJobs(n *plan.Node) int {
	count := 0
	n.Walk(func(job *plan.Node) {
		count += len(job.Plans)
		if job.Deferred != nil {
			count++
		}
	})
	return max(count, 1)
}

// Resolve returns the node that has replaced the deferred job n, or else n.
func (s *State) Resolve(n *plan.Node) *plan.Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	if expanded := s.expansions[n.Ref()]; expanded != nil {
		return expanded
	}
	return n
}

// Walk is [plan.WorkflowInstance.Walk] with each expanded job in place of its deferred one.
func (s *State) Walk(workflow *plan.WorkflowInstance, visit func(*plan.Node)) {
	for _, n := range workflow.Nodes {
		n = s.Resolve(n)
		visit(n)
		for _, called := range n.Calls {
			s.Walk(called, visit)
		}
	}
}

// ApplyExpansions returns a top-level workflow in which the expanded jobs replace the deferred
// ones, also as the needs of other jobs. Its nodes are bound to the results recorded so far.
func (s *State) ApplyExpansions(workflow *plan.WorkflowInstance) *plan.WorkflowInstance {
	s.mu.Lock()
	expansionCount := len(s.expansions)
	s.mu.Unlock()
	if expansionCount == 0 {
		return workflow
	}
	return workflow.Rebuild(func(n *plan.Node) *plan.Node { return s.Bind(s.Resolve(n)) })
}

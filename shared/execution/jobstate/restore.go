package jobstate

import (
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// RecordedResults indexes the `result` records of a previous run by job.
type RecordedResults struct {
	byJob map[stream.JobRef][]*stream.Result
	calls map[stream.JobRef]bool // the calls that lead to a job in byJob
}

// IndexResults returns the index of results, which must be in order of completion.
func IndexResults(results []*stream.Result) RecordedResults {
	index := RecordedResults{map[stream.JobRef][]*stream.Result{}, map[stream.JobRef]bool{}}
	for _, result := range results {
		index.byJob[result.JobRef] = append(index.byJob[result.JobRef], result)
		for i, char := range result.Node {
			if strings.ContainsRune("/[", char) { // as in "release/sign" and "test[2]/unit"
				call := result.JobRef
				call.Node = call.Node[:i]
				index.calls[call] = true
			}
		}
	}
	return index
}

// Contains reports whether there is a result for n, or for a job that n calls.
func (r RecordedResults) Contains(n *plan.Node) bool {
	return len(r.byJob[n.Ref()]) > 0 || n.Definition.Call != nil && r.calls[n.Ref()]
}

// Restore records the outcome of n, and of the jobs that it calls, from recorded results. Call it
// in dependency order, because a deferred call is expanded again. A job with no result is skipped.
func (s *State) Restore(n *plan.Node, recorded RecordedResults) {
	results := recorded.byJob[n.Ref()]
	if len(results) > 0 || !recorded.Contains(n) {
		s.RecordResult(n, results...)
		return
	}
	if n.Deferred != nil {
		expanded, err := s.ExpandDeferred(n)
		if err != nil {
			s.RecordResult(n)
			return
		}
		n = expanded
	}
	for _, called := range n.Calls {
		for _, job := range called.Nodes {
			s.Restore(job, recorded)
		}
	}
	_ = s.RecordCallResult(n) // an error fails the call, as it did in the recorded run
}

// Package grantdiff reports the privileges that a change to workflows adds.
//
// [ReportEscalations] compares two streams. It reads the workflows' definitions and not the
// plans of one event, so a pull request's check also covers a job that runs only on main.
// An escalation is one of:
//
//   - a [Capability] that a job gains (capability.go, jobs.go)
//   - a guard, such as an `if` or an environment, that a job with a credential loses (guards.go, steps.go)
//   - a new or wider trigger that a user without write access can start (triggers.go)
package grantdiff

import (
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// ReportEscalations adds to current an error for each escalation since baseline, and a warning
// for each job with an action that cannot be compared. runners maps labels to queues.
func ReportEscalations(baseline, current *stream.Stream, runners config.Runners) {
	baselineJobs := collectJobs(baseline, runners)
	currentJobs := collectJobs(current, runners)
	for _, key := range slices.SortedFunc(maps.Keys(currentJobs), compareJobKeys) {
		job := currentJobs[key]
		addToEachRun(current, job.workflow, findNewCapabilities(baselineJobs, key, job)...)
		addToEachRun(current, job.workflow, findRemovedGuards(baselineJobs[key], job)...)
		addToEachRun(current, job.workflow, warnOfUnlockedAction(job)...)
	}
	baselineWorkflows := map[string]*stream.Workflow{}
	for _, w := range baseline.Workflows {
		baselineWorkflows[getWorkflowKey(baseline, w)] = w
	}
	for _, w := range current.Workflows {
		current.AddDiagnostics(w, findWiderTriggers(baselineWorkflows[getWorkflowKey(current, w)], w)...)
	}
}

// addToEachRun adds diagnostics to every record of the file of w, because [collectJobs] merges their jobs.
func addToEachRun(s *stream.Stream, w *stream.Workflow, diagnostics ...*diag.Diagnostic) {
	for _, record := range s.Workflows {
		if record.Root == w.Root && record.Path == w.Path {
			s.AddDiagnostics(record, diagnostics...)
		}
	}
}

// getWorkflowKey returns the name that identifies w in both streams, which may come from different directories.
func getWorkflowKey(s *stream.Stream, w *stream.Workflow) string {
	if len(s.Facts) > 1 {
		return w.File().Path
	}
	return w.Path
}

// A location is a position in a file.
type location struct {
	file diag.File
	pos  diag.Pos
}

func newEscalation(at location, format string, args ...any) *diag.Diagnostic {
	d := diag.New(codes.AuthorityGrows, at.pos, format, args...)
	at.file.Locate(d)
	return d
}

func findNewCapabilities(baselineJobs map[jobKey]*jobCapabilities, key jobKey, job *jobCapabilities) (diagnostics diag.List) {
	for _, capability := range slices.SortedFunc(maps.Keys(job.capabilities), compareCapabilities) {
		// The author of a workflow could always move a job to a runner that the workflow already uses.
		isKnownRunner := capability.Kind == Runner && hasInAnyJob(baselineJobs, key.workflow, capability)
		if !baselineJobs[key].hasCapability(capability) && !isKnownRunner {
			diagnostics = append(diagnostics, newEscalation(job.capabilities[capability], "job %q can now %v", job.name, capability))
		}
	}
	return diagnostics
}

func hasInAnyJob(jobs map[jobKey]*jobCapabilities, workflowKey string, capability Capability) bool {
	for key, job := range jobs {
		if key.workflow == workflowKey && job.hasCapability(capability) {
			return true
		}
	}
	return false
}

func warnOfUnlockedAction(job *jobCapabilities) diag.List {
	if len(job.unlockedActions) == 0 {
		return nil
	}
	use := job.unlockedActions[0]
	d := diag.New(codes.UncomparedAction, use.Step.Uses.Pos, "what %s runs in job %q was not compared", use.Step.Uses.Text, job.name).
		WithSeverity(diag.Warning).WithHelp("make both streams with --all-workflows")
	use.File.Locate(d)
	return diag.List{d}
}

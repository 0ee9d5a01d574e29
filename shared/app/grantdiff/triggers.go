package grantdiff

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/filter"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// isExternalEvent reports whether a user without write access can cause the event,
// either directly or through the checks and workflow runs of a pull request.
func isExternalEvent(event string) bool {
	switch event {
	case "issues", "issue_comment", "discussion", "discussion_comment", "fork", "watch", "gollum", "workflow_run", "check_run", "check_suite", "status":
		return true
	}
	return strings.HasPrefix(event, "pull_request")
}

// findWiderTriggers reports the external events that start current in a case that did not start baseline, which may be nil.
func findWiderTriggers(baseline, current *stream.Workflow) (diagnostics diag.List) {
	if current.Definition == nil {
		return nil
	}
	for _, trigger := range current.Definition.On {
		if !isExternalEvent(trigger.Event) {
			continue
		}
		var previous *workflow.Trigger
		if baseline != nil && baseline.Definition != nil {
			previous = baseline.Definition.FindTrigger(trigger.Event)
		}
		at := location{current.File(), trigger.Pos}
		if previous == nil {
			diagnostics = append(diagnostics, newEscalation(at, "a user without write access can now start this workflow with %s", trigger.Event))
		} else if keys := listWiderFilters(previous, trigger); len(keys) > 0 {
			diagnostics = append(diagnostics, newEscalation(at, "a user without write access can now start this workflow with %s for more %s", trigger.Event, strings.Join(keys, " and ")))
		}
	}
	return diagnostics
}

// listWiderFilters returns the keys of the filters that may match more in current than in baseline.
func listWiderFilters(baseline, current *workflow.Trigger) (keys []string) {
	for _, f := range []struct {
		key          string
		listPatterns func(*workflow.Trigger) []string
	}{
		{"types", listActivityTypes},
		{"branches", func(t *workflow.Trigger) []string { return combinePatterns(t.Branches, t.BranchesIgnore) }},
		{"paths", func(t *workflow.Trigger) []string { return combinePatterns(t.Paths, t.PathsIgnore) }},
		{"workflows", func(t *workflow.Trigger) []string { return combinePatterns(t.Workflows, nil) }},
	} {
		if !isSubset(f.listPatterns(current), f.listPatterns(baseline)) {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// listActivityTypes returns the trigger's `types`, or GitHub's default for its event.
func listActivityTypes(t *workflow.Trigger) []string {
	switch {
	case len(t.Types) > 0:
		return combinePatterns(t.Types, nil)
	case t.Event == "pull_request" || t.Event == "pull_request_target":
		return []string{"opened", "synchronize", "reopened"}
	}
	return workflow.ListActivityTypes(t.Event)
}

const matchAll = "**"

// combinePatterns returns a filter and its -ignore form as one list, in which the last matching pattern decides.
func combinePatterns(included, ignored []workflow.String) (patterns []string) {
	if len(included) == 0 {
		patterns = []string{matchAll}
	}
	for _, pattern := range included {
		patterns = append(patterns, pattern.Text)
	}
	for _, pattern := range ignored {
		if text, isNegated := strings.CutPrefix(pattern.Text, "!"); isNegated {
			patterns = append(patterns, text)
		} else {
			patterns = append(patterns, "!"+text)
		}
	}
	return patterns
}

// isSubset reports whether baseline matches every name that current matches.
// It compares wildcard patterns by their text, so it can return false for a subset, but never true for a superset.
func isSubset(current, baseline []string) bool {
	for i, pattern := range current {
		if !isNegated(pattern) && !isCovered(pattern, current[i+1:], baseline) {
			return false
		}
	}
	return true
}

// isCovered reports whether baseline matches every name that pattern matches and that no later pattern excludes.
func isCovered(pattern string, laterPatterns, baseline []string) bool {
	if !strings.ContainsAny(pattern, `*?+[\`) && filter.CompileList(baseline).Match(pattern) {
		return true
	}
	for _, other := range slices.Backward(baseline) {
		if other == pattern || other == matchAll {
			return true
		}
		if isNegated(other) && !slices.Contains(laterPatterns, other) {
			return false
		}
	}
	return false
}

func isNegated(pattern string) bool { return strings.HasPrefix(pattern, "!") }

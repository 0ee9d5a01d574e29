package local

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/model/stream"
)

// ErrRunFailed reports a failed or cancelled run whose cause is already in the log.
var ErrRunFailed = errors.New("the run failed")

// A Summary is the outcome of a run.
type Summary struct {
	Results     []*stream.Result // in order of completion
	Interrupted bool
}

// checkSummary returns nil if the run passed. A run that has checked nothing passes only
// where GitHub would also run nothing: no workflow is triggered, or every condition is false.
func (r *session) checkSummary(summary Summary) error {
	if invalid := slices.Sorted(maps.Keys(r.stream.FindFailedWorkflows())); len(invalid) > 0 {
		return fmt.Errorf("not run, because of errors: %s", strings.Join(invalid, ", "))
	}
	if summary.Interrupted || slices.ContainsFunc(summary.Results, (*stream.Result).FailsRun) {
		return ErrRunFailed
	}
	if len(r.stream.ListRunnableWorkflows()) == 0 {
		return r.checkUntriggeredRun()
	}
	if err := r.selection.CheckMatrix(r.state); err != nil {
		return &OptionError{err}
	}
	for _, id := range r.options.Filter.JobIDs {
		results := slices.DeleteFunc(slices.Clone(summary.Results), func(result *stream.Result) bool { return !strings.EqualFold(result.Job, id) })
		if !slices.ContainsFunc(results, wasExecuted) {
			return fmt.Errorf("job %q was not run: %s", id, explainSkip(results))
		}
	}
	if slices.ContainsFunc(summary.Results, wasExecuted) {
		return nil
	}
	isBlocked := slices.ContainsFunc(r.selection.RestoredResults(), func(need *stream.Result) bool { return need.FailsRun() || isUnsupported(need) })
	if len(summary.Results) == 0 || slices.ContainsFunc(summary.Results, isUnsupported) || isBlocked || r.options.FailIfEmpty {
		return fmt.Errorf("no job was run: %s", explainSkip(summary.Results))
	}
	return nil
}

func (r *session) checkUntriggeredRun() error {
	for _, workflow := range r.stream.Workflows {
		r.logf("%s is not triggered: %s", workflow.Name(), workflow.Untriggered)
	}
	if jobIDs := r.options.Filter.JobIDs; len(jobIDs) > 0 {
		return fmt.Errorf("job %q was not run: nothing was triggered", jobIDs[0])
	}
	r.logf("nothing was triggered, so nothing ran")
	if r.options.FailIfEmpty {
		return ErrRunFailed
	}
	return nil
}

func wasExecuted(result *stream.Result) bool { return result.Result != stream.Skipped }

// isUnsupported reports whether GitHub would have run a job that this machine did not.
func isUnsupported(result *stream.Result) bool { return result.Reason == stream.ReasonNotRun }

// explainSkip returns the most relevant cause among the results of skipped jobs.
func explainSkip(results []*stream.Result) string {
	if len(results) == 0 {
		return "no plan in the stream matches the selection"
	}
	result := results[max(0, slices.IndexFunc(results, isUnsupported))]
	return cmp.Or(result.Message, string(result.Reason))
}

// logArtifactDirs logs one line for each directory that holds artifacts of this run.
func (r *session) logArtifactDirs() {
	var artifacts []stream.Artifact
	for _, result := range r.results {
		artifacts = append(artifacts, result.Artifacts...)
	}
	counts := map[string]int{}
	for _, a := range artifact.CompactRecords(artifacts) {
		if !a.Deleted {
			counts[filepath.Dir(a.Path)]++
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(counts)) {
		if counts[dir] == 1 {
			r.logf("1 artifact is in %s", dir)
		} else {
			r.logf("%d artifacts are in %s", counts[dir], dir)
		}
	}
}

package local

import (
	"cmp"
	"strconv"
	"time"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// assignRunIDs replaces each of workflows that has no Buildkite build with a copy that has a unique
// github.run_id, and returns the IDs by workflow name. A workflow that reuses previous results keeps
// their ID, like a re-run on GitHub, because artifact names and cache keys often contain it.
func assignRunIDs(workflows []*plan.WorkflowInstance, reused []*stream.Result, now time.Time) map[string]string {
	runIDs := map[string]string{}
	for _, result := range reused {
		runIDs[result.Workflow] = cmp.Or(result.RunID, stream.PlaceholderRunID)
	}
	firstID := now.UnixMicro() / 10 // expressions print a number of more than 15 digits with an exponent
	for i, in := range workflows {
		if name := in.TopLevel.Name(); in.Event.RunID == stream.PlaceholderRunID {
			runIDs[name] = cmp.Or(runIDs[name], strconv.FormatInt(firstID+int64(i), 10))
			workflows[i] = in.WithRunID(runIDs[name])
		}
	}
	return runIDs
}

// Package event decides which workflows an event starts, and with what inputs.
//
// [Run] is the stage. An event is read from a file or synthesized from the checkout. In both cases
// its ref and commit follow from its payload, by the rules in GitHub's "Events that trigger
// workflows". In a Buildkite job the event, the ref and the commit are the build's. The output is
// deterministic. Package githubcontext turns the event into the values that expressions read.
package event

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// Run adds an Event and a Facts record for each repository in s, and marks
// each workflow with its inputs or with why it is not triggered. A pull request update can
// add a second Event. Errors in one workflow become diagnostics. Invalid options are a *[UsageError].
func Run(ctx context.Context, s *stream.Stream, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	var file *eventFile
	if opts.Path != "" && !opts.Any {
		var err error
		file, err = readEventFile(opts.Path, opts.Name)
		if err != nil {
			return err
		}
	}
	selected, err := selectWorkflows(s, opts, file)
	if err != nil {
		return err
	}
	opts.Schedule = cmp.Or(selected.cron, opts.Schedule)
	var roots []string
	byRoot := map[string][]*stream.Workflow{}
	for _, w := range s.Workflows {
		if byRoot[w.Root] == nil {
			roots = append(roots, w.Root)
		}
		byRoot[w.Root] = append(byRoot[w.Root], w)
	}
	var declared []string
	for _, root := range roots {
		if err := ctx.Err(); err != nil {
			return err
		}
		m := &matcher{stream: s, opts: opts, root: root, workflows: byRoot[root], selection: selected}
		facts := &stream.Facts{Root: root, Variables: stream.MergeVariables(opts.Variables)}
		s.SetDigest(facts)
		if err := m.matchRepository(ctx, file, facts); err != nil {
			return err
		}
		s.Facts = append(s.Facts, facts)
		declared = append(declared, m.declaredInputs...)
	}
	if opts.Any || opts.Lenient || !slices.ContainsFunc(s.Workflows, isTriggered) {
		return nil
	}
	if names := filterUndeclared(listSortedKeys(opts.Inputs), declared); len(names) > 0 {
		return newUsageError("no workflow that %s triggers has an input %q%s", s.Events[0].Name, names[0], diag.FormatSuggestion(names[0], declared))
	}
	return nil
}

func isTriggered(w *stream.Workflow) bool { return w.Untriggered == "" }

func listSortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

package report

import (
	"context"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// evaluateRepository returns the results for the workflows of one repository, sorted by path.
func (o Options) evaluateRepository(ctx context.Context, input *stream.Stream) ([]*Workflow, error) {
	s, err := o.recompileStream(ctx, input)
	if err != nil {
		return nil, err
	}
	checkers := map[string]*checker{}
	for _, w := range s.Workflows {
		checkers[w.Name()] = newChecker(o, &Workflow{Path: w.Name(), File: w.Path}, w)
	}
	getChecker := func(name string) *checker {
		if checkers[name] == nil {
			_, file := splitWorkflowName(name)
			checkers[name] = newChecker(o, &Workflow{Path: name, File: file}, nil)
		}
		return checkers[name]
	}

	for _, p := range s.Plans {
		getChecker(p.Workflow).skippedNodes[p.Node] = p.Skip
	}
	plan.WalkPotentialJobs(s, func(n *plan.Node, p *stream.Plan) { checkers[n.Workflow.TopLevel.Name()].checkRow(n, p) })
	for _, w := range s.Workflows {
		rules.CheckWorkflow(checkers[w.Name()], w)
	}
	for _, d := range append(selectInputDiagnostics(input.Diagnostics), s.Diagnostics...) {
		getChecker(d.Workflow).addDiagnostics(d)
	}
	for _, result := range input.Results {
		getChecker(result.Workflow).addResult(result)
	}
	copyCallerFindings(checkers)

	var workflows []*Workflow
	for _, name := range slices.Sorted(maps.Keys(checkers)) {
		workflows = append(workflows, checkers[name].finalizeWorkflow())
	}
	return workflows, nil
}

// selectInputDiagnostics returns the diagnostics of the input stream that still apply when the event is unknown.
func selectInputDiagnostics(diagnostics diag.List) (selected diag.List) {
	for _, d := range diagnostics {
		switch {
		case d.HasCode(codes.MissingInput), d.HasCode(codes.InvalidInput):
			// The cause was that event's inputs. If it is in the workflow, recompilation reports it again.
			selected = append(selected, new(*d).WithSeverity(diag.Note))
		case d.Severity != diag.Error && (d.Class == diag.Setup || d.Class == diag.Refused):
			// The policy's warnings were for one event, and possibly for another profile.
		default:
			selected = append(selected, d)
		}
	}
	return selected
}

// copyCallerFindings replaces the findings of each reusable workflow that the repository calls with those
// that its callers have in its file. Without a caller, it would be evaluated with the wrong permissions and secrets.
func copyCallerFindings(checkers map[string]*checker) {
	findingsByFile, calledFiles := map[string][]*Finding{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(checkers)) {
		caller := checkers[name]
		if caller.result.IsReusable() {
			continue
		}
		maps.Copy(calledFiles, caller.calledFiles)
		for _, f := range caller.listFindings() {
			findingsByFile[f.Path] = append(findingsByFile[f.Path], f)
		}
	}
	for name := range calledFiles {
		callee := checkers[name]
		if callee == nil || !callee.result.IsReusable() {
			continue
		}
		callee.result.Jobs = nil // its callers list them
		invalid := slices.DeleteFunc(callee.listFindings(), func(f *Finding) bool { return f.Class != diag.Invalid })
		clear(callee.findingsByJob)
		for _, f := range append(invalid, findingsByFile[name]...) {
			callee.addFinding(*f)
		}
	}
}

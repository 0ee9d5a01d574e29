package policy

import (
	"fmt"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// ExpandDeferred plans a deferred job as at most maxJobs jobs, and admits the result under the
// job's ceiling and the recorded policy. n must be bound to the outcomes of its needs.
func ExpandDeferred(n *plan.Node, runners config.Runners, maxJobs int, opts Options) (*plan.Node, error) {
	expanded, diagnostics := n.ExpandDeferred(runners, maxJobs)
	if planErrors := filterErrors(diagnostics); len(planErrors) > 0 {
		return nil, stream.AsJobError(planErrors[0], stream.ReasonInvalid)
	}
	if err := checkExpansion(expanded, n.Deferred, opts); err != nil {
		return nil, stream.AsJobError(err, stream.ReasonRefused)
	}
	return expanded, nil
}

func checkExpansion(expanded *plan.Node, deferred *stream.Deferred, opts Options) error {
	diagnostics, err := checkJobs(opts, expanded)
	if err != nil {
		return err
	}
	if violations := filterErrors(diagnostics); len(violations) > 0 {
		return violations[0]
	}
	expanded.Walk(func(job *plan.Node) {
		for _, p := range job.Plans {
			if err == nil && !plan.IsWithinCeiling(p, deferred) {
				err = fmt.Errorf("the grants of %s exceed the ceiling that was admitted for it", p.Name)
			}
		}
	})
	if err != nil || opts.Policy.StructuredRows {
		return err
	}
	return checkScalarRows(expanded)
}

// checkScalarRows rejects a mapping or a sequence in a matrix that comes from outputs.
func checkScalarRows(n *plan.Node) error {
	for _, row := range n.ListRows() {
		for _, cell := range row.Matrix {
			if !expr.IsScalar(cell.Value.Value) && !n.HasLiteralMatrix() {
				return fmt.Errorf("matrix key %q came from an output and is %s; this profile takes only scalars there", cell.Key, expr.DescribeKind(cell.Value.Value))
			}
		}
	}
	return nil
}

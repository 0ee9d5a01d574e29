package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/matrix"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

type namedRow struct {
	stream.Row
	label []string
}

// expandRows evaluates a `strategy` and expands its matrix.
func expandRows(field *workflow.Template, scope *expr.Scope) ([]namedRow, error) {
	strategy, err := field.AsStrategy(scope)
	if err != nil {
		return nil, err
	}
	combinations := []matrix.Row{{}}
	if strategy.Matrix != nil {
		combinations, err = matrix.Expand(strategy.Matrix, scope.Budget)
	}
	if matrixErr, ok := errors.AsType[*matrix.Error](err); ok {
		matrixField := field.Field("matrix")
		cause := cmp.Or(matrixField.Field(matrixErr.Key), matrixField, field)
		if matrixErr.TooLarge {
			return nil, diag.New(codes.MatrixTooLarge, cause.Pos, "%v", err)
		}
		return nil, diag.New(codes.InvalidMatrix, cause.Pos, "%v", err)
	} else if err != nil {
		return nil, field.WrapEvalError(err)
	}
	rows := make([]namedRow, len(combinations))
	for i, c := range combinations {
		rows[i] = namedRow{stream.Row{
			Matrix: stream.NewPairs(c.Values), Index: i, Total: len(rows),
			FailFast: strategy.FailFast, MaxParallel: strategy.MaxParallel,
		}, c.Label}
	}
	return rows, nil
}

// EvaluateRunName returns the workflow's `run-name`, or "" if it has none that can be evaluated.
func (in *WorkflowInstance) EvaluateRunName() string {
	scope, _ := in.NewScope()
	name, _ := in.Workflow.RunName.AsString(scope)
	return name
}

// maxNameLength is the length at which GitHub truncates a job's name.
const maxNameLength = 100

// FormatDisplayName returns the name of the job as a whole, without a matrix row.
func (n *Node) FormatDisplayName() string {
	scope, _ := n.NewScope(nil) // with invalid inputs, the name falls back to the ID
	return n.formatRowName(scope, namedRow{})
}

// formatRowName names a row as GitHub does. It uses the job's ID if `name` cannot be evaluated yet.
func (n *Node) formatRowName(scope *expr.Scope, row namedRow) string {
	name, err := n.Definition.Name.AsString(scope)
	name = strings.TrimSpace(name)
	nameShowsRow := err == nil && name != "" && n.Definition.Name.Text != nil && n.Definition.Name.Text.Mentions("matrix", "strategy")
	name = cmp.Or(name, n.Definition.ID)
	if !nameShowsRow && len(row.label) > 0 {
		name += " (" + strings.Join(row.label, ", ") + ")"
	}
	if utf8.RuneCountInString(name) > maxNameLength {
		name = fmt.Sprintf("%.*s...", maxNameLength-3, name)
	}
	if n.Workflow.Call != nil {
		return n.Workflow.Call.Name + " / " + name
	}
	return name
}

// osByLabelWord maps the words in runner labels to operating systems.
var osByLabelWord = [...]struct{ word, os string }{
	{"ubuntu", "linux"}, {"linux", "linux"}, {"macos", "macos"}, {"windows", "windows"},
}

// ResolveRunner returns runsOn with the operating system that its labels imply, and any label that runners
// skips.
func ResolveRunner(runsOn workflow.RunsOn, runners config.Runners) stream.Runner {
	runner := stream.Runner{RunsOn: runsOn}
	for _, label := range runsOn.Labels {
		lower := strings.ToLower(label)
		for _, system := range osByLabelWord {
			if runner.OS == "" && strings.Contains(lower, system.word) {
				runner.OS = system.os
			}
		}
		if slices.ContainsFunc(runners, func(r config.Runner) bool { return r.Skip && r.MatchesLabel(label) }) {
			runner.Skipped = label
		}
	}
	return runner
}

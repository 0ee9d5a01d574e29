package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// Audit recomputes the grants of a loaded job from its workflow file, and fails if its records differ. A
// digest detects an edited record; this detects one whose digest was recomputed.
func (n *Node) Audit() error {
	if err := n.auditRecords(); err != nil {
		return fmt.Errorf("job %s of %s: %w", n.Name(), n.Workflow.TopLevel.Name(), err)
	}
	return nil
}

func (n *Node) auditRecords() error {
	if err := n.auditEventValues(); err != nil {
		return err
	}
	if deferred := n.Deferred; deferred != nil {
		ceiling := n.computeCeiling(deferred.Environments)
		if !reflect.DeepEqual(deferred.Ceiling, ceiling.Grants) || !slices.Equal(deferred.Environments, ceiling.Environments) || len(n.Plans)+len(n.Calls) > 0 {
			return errors.New("the ceiling differs from the one that the workflow requests")
		}
		return checkVersion(deferred.Version)
	}
	var analysis *grantAnalysis
	for _, p := range n.Plans {
		expected, unlocked := newEmptyGrants(), []string(nil)
		if !p.Skip {
			analysis = n.getAnalysis()
			if err := n.auditPlacement(p); err != nil {
				return err
			}
			expected, _ = analysis.computeGrants(&p.Row, p.Deployment)
			unlocked = analysis.unlocked
		}
		if !reflect.DeepEqual(p.Grants, expected) || !slices.Equal(p.Unlocked, unlocked) {
			return errors.New("the grants differ from those that the workflow requests")
		}
		if err := checkVersion(p.Version); err != nil {
			return err
		}
	}
	if len(n.Calls) > 0 || analysis != nil && (len(analysis.credentialExpressions) > 0 || n.Definition.Environment != nil) {
		return n.auditRows()
	}
	return nil
}

// auditPlacement checks the environment of p and, unless it depends on job outputs, its runner.
func (n *Node) auditPlacement(p *stream.Plan) error {
	name, err := n.evaluateEnvironmentName(&p.Row)
	if e := p.Deployment; err != nil || p.Environment != name || (e == nil) != (name == "") || e != nil && !strings.EqualFold(e.Name, name) {
		return errors.New("the environment differs from the one that the workflow names")
	}
	if scope, err := n.NewScope(&p.Row); err == nil {
		if on, err := n.Definition.RunsOn.AsRunsOn(scope); err == nil && (on.Group != p.Runner.Group || !slices.Equal(on.Labels, p.Runner.Labels)) {
			return errors.New("the runner differs from the one that the workflow requests")
		}
	}
	return nil
}

// auditRows checks the rows against a literal matrix, whose cells can name secrets and environments.
func (n *Node) auditRows() error {
	if !n.HasLiteralMatrix() {
		return nil
	}
	literalRows, _ := n.expandLiteralRows()
	for _, row := range n.ListRows() {
		if row.Index < 0 || row.Index >= len(literalRows) ||
			expr.ToJSON(row.Matrix.ToObject()) != expr.ToJSON(literalRows[row.Index].Matrix.ToObject()) {
			return fmt.Errorf("row %d is not in the workflow's matrix", row.Index)
		}
	}
	return nil
}

func checkVersion(planVersion string) error {
	if planVersion != version.Get() {
		return fmt.Errorf("a plan runs only on the version that made it: expected %s, got %s", planVersion, version.Get())
	}
	return nil
}

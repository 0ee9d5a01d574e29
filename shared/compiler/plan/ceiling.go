package plan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A ceiling is the upper bound of the grants of a job, or of the workflow that it calls, over all possible
// outputs of its needs.
type ceiling struct {
	stream.Grants
	Environments stream.Environments // all that the job can declare

	knownEnvironments stream.Environments
	remainingJobs     int
	diagnostics       diag.List
	// rowDiagnostics are those of diagnostics that prevented listing the rows of a job.
	rowDiagnostics diag.List
	// visit, if non-nil, is called for each matrix row and for each unresolved reusable workflow call.
	visit func(*Node, *stream.Plan)
}

func (n *Node) computeCeiling(environments stream.Environments) *ceiling {
	c := &ceiling{Grants: newEmptyGrants(), knownEnvironments: environments, remainingJobs: MaxJobs}
	c.addJob(n)
	c.Secrets = sortUnique(c.Secrets)
	return c
}

// WalkPlans calls visit with each plan of n that is not skipped. For a deferred job, it passes a potential
// plan for each row and each called job that n can expand to.
func (n *Node) WalkPlans(runners config.Runners, visit func(*Node, *stream.Plan)) {
	if n.Deferred != nil {
		(&ceiling{knownEnvironments: n.Deferred.Environments, remainingJobs: MaxJobs, visit: func(n *Node, p *stream.Plan) {
			if n.Definition.Call == nil {
				p.Runner = ResolveRunner(p.Runner.RunsOn, runners)
				visit(n, p)
			}
		}}).addJob(n)
	}
	for _, p := range n.Plans {
		if !p.Skip {
			visit(n, p)
		}
	}
}

func (c *ceiling) addJob(n *Node) {
	rows, err := n.listStaticRows()
	c.remainingJobs -= len(rows)
	if err != nil || c.remainingJobs < 0 {
		diagnostic, _ := errors.AsType[*diag.Diagnostic](err)
		diagnostic = cmp.Or(diagnostic, newJobLimitError(n))
		n.Workflow.File.Locate(diagnostic)
		c.diagnostics = append(c.diagnostics, diagnostic)
		c.rowDiagnostics = append(c.rowDiagnostics, diagnostic)
		return
	}
	if n.Definition.Call == nil {
		analysis := n.getAnalysis()
		for _, row := range rows {
			c.addRow(analysis, &row.Row)
		}
		return
	}
	for _, row := range rows {
		in := n.PreviewCall(row.Row)
		if in == nil {
			if n.FindCalledLock() != nil {
				c.diagnostics = append(c.diagnostics, n.checkSecrets(&row.Row)...)
			}
			if c.visit != nil {
				c.visit(n, &stream.Plan{Row: row.Row})
			}
			continue
		}
		c.diagnostics = append(c.diagnostics, in.checkCall()...)
		for _, job := range in.Nodes {
			if c.remainingJobs >= 0 {
				c.addJob(job)
			}
		}
	}
}

func (c *ceiling) addRow(analysis *grantAnalysis, row *stream.Row) {
	// Only an unsupported name is an error here. Any other error counts only if the job runs.
	name, err := analysis.node.evaluateEnvironmentName(row)
	if diagnostic, ok := errors.AsType[*diag.Diagnostic](err); ok && diagnostic.Class == diag.Unsupported {
		analysis.node.Workflow.File.Locate(diagnostic)
		c.diagnostics = append(c.diagnostics, diagnostic)
	}
	environment := c.knownEnvironments.FindOrDefault(name)
	if environment != nil && c.Environments.FindByName(name) == nil {
		c.Environments = append(c.Environments, environment)
	}
	grants, diagnostics := analysis.computeGrants(row, environment)
	c.addGrants(grants)
	c.diagnostics = append(c.diagnostics, diagnostics...)
	if c.visit == nil {
		return
	}
	potential := &stream.Plan{JobRef: analysis.node.Job.JobRef, Row: *row, Environment: name, Deployment: environment, Grants: grants}
	if scope, err := analysis.node.NewScope(row); err == nil {
		potential.Runner.RunsOn, _ = analysis.node.Definition.RunsOn.AsRunsOn(scope) // empty if it depends on job outputs
	}
	c.visit(analysis.node, potential)
}

// listStaticRows returns the rows that are known before any job runs, or else one zero row, which
// represents any row.
func (n *Node) listStaticRows() ([]namedRow, error) {
	if n.HasLiteralMatrix() {
		return n.expandLiteralRows()
	}
	if scope, err := n.NewScope(nil); err == nil && !n.matrixDependsOnOutputs() {
		if rows, err := expandRows(n.Definition.Strategy.SelectField("matrix"), scope); err == nil && len(rows) > 0 {
			return rows, nil
		}
	}
	return []namedRow{{}}, nil
}

// expandLiteralRows returns the rows of a matrix that the workflow files alone determine.
func (n *Node) expandLiteralRows() ([]namedRow, error) {
	return expandRows(n.Definition.Strategy.SelectField("matrix"), n.newStaticScope(nil))
}

func (c *ceiling) addGrants(grants stream.Grants) {
	c.Secrets = append(c.Secrets, grants.Secrets...)
	c.OIDC = c.OIDC || grants.OIDC
	if current, added := c.Token, grants.Token; current == nil {
		c.Token = added
	} else if added != nil {
		c.Token = &stream.Token{Permissions: current.Permissions.Union(added.Permissions), Optional: current.Optional && added.Optional}
	}
}

// IsWithinCeiling reports whether the grants and environment of p are within the ceiling of d.
func IsWithinCeiling(p *stream.Plan, d *stream.Deferred) bool {
	return !slices.ContainsFunc(p.Grants.Secrets, func(name string) bool { return !slices.Contains(d.Ceiling.Secrets, name) }) &&
		len(p.Grants.Scopes().FindExcess(d.Ceiling.Scopes())) == 0 &&
		(d.Ceiling.OIDC || !p.Grants.OIDC) &&
		(p.Environment == "" || d.Environments.FindByName(p.Environment) != nil)
}

package plan

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

func newEmptyGrants() stream.Grants { return stream.Grants{Secrets: []string{}} }

// A grantAnalysis holds the parts of a job that affect its grants. All its rows share one.
type grantAnalysis struct {
	node                  *Node
	credentialExpressions []*workflow.Template // the expressions that mention secrets or github
	actionUsesToken       bool
	unlocked              []string
}

func (n *Node) buildAnalysis() *grantAnalysis {
	a := &grantAnalysis{node: n}
	def := n.Definition
	a.addFields(n.Workflow.Workflow.Env, def.Env, def.RunDefaults, def.Container, def.Services)
	for _, output := range def.Outputs {
		a.addFields(output.Value)
	}
	for _, step := range def.Steps {
		a.addFields(listStepFields(step)...)
	}
	if def.Call != nil {
		for _, secret := range def.Call.Secrets {
			a.addFields(secret.Value)
		}
	}
	for _, use := range n.ListActionUses() {
		a.addAction(use)
	}
	a.unlocked = sortUnique(a.unlocked)
	return a
}

func listStepFields(s *workflow.Step) []*workflow.Template {
	return []*workflow.Template{s.Name, s.If, s.Env, s.ContinueOnError, s.TimeoutMinutes, s.Run, s.Shell, s.WorkingDirectory, s.With}
}

func (a *grantAnalysis) addFields(fields ...*workflow.Template) {
	for _, field := range fields {
		for t := range field.Expressions() {
			if t.Text.Mentions("secrets", "github") {
				a.credentialExpressions = append(a.credentialExpressions, t)
			}
		}
	}
}

// addAction inspects the metadata of an action, which can request the token but never a secret.
func (a *grantAnalysis) addAction(use ActionUse) {
	switch lock := use.Lock; {
	case use.Predicted:
	case lock.Type == stream.LockCheckout:
		a.actionUsesToken = a.actionUsesToken || persistsCredentials(use.Step.With.Field("persist-credentials"))
	case lock.Type == stream.LockUnlocked:
		a.unlocked = append(a.unlocked, lock.Uses)
	case lock.Action != nil:
		for _, input := range lock.Action.Inputs {
			a.actionUsesToken = a.actionUsesToken || use.Step.With.Field(input.Name) == nil && readsToken(input.Default)
		}
		for _, output := range lock.Action.Outputs {
			a.actionUsesToken = a.actionUsesToken || readsToken(output.Value)
		}
		for _, step := range lock.Action.Steps {
			a.actionUsesToken = a.actionUsesToken || readsToken(listStepFields(step)...)
		}
	}
}

func persistsCredentials(t *workflow.Template) bool {
	text, err := t.AsString(newUnknownScope())
	return err != nil || strings.EqualFold(text, "true")
}

func newUnknownScope() *expr.Scope {
	return &expr.Scope{
		Context: func(string) expr.Value { return expr.Anything },
		Call:    func(string, []expr.Value) (expr.Value, error) { return expr.Anything, nil },
	}
}

func readsToken(fields ...*workflow.Template) bool {
	var reads credentialReads
	for _, field := range fields {
		for t := range field.Expressions() {
			if t.Text.Mentions("github") {
				reads.addExpression(t, newUnknownScope())
			}
		}
	}
	return reads.token || reads.wholeGitHubContext
}

// checkScheduling rejects github.token in runs-on and concurrency, even in a dead branch, because their
// values are written to a pipeline. The parser has already rejected secrets there.
func (n *Node) checkScheduling() error {
	for _, field := range []*workflow.Template{n.Definition.RunsOn, n.Definition.Concurrency} {
		for t := range field.Expressions() {
			if slices.ContainsFunc(t.Text.ListProperties("github"), func(name string) bool { return strings.EqualFold(name, "token") }) {
				return diag.New(codes.SchedulingToken, t.Pos, "runs-on and concurrency cannot read github.token").
					WithHelp("remove it: no token exists before the job starts")
			}
		}
	}
	return nil
}

// credentialReads are the credentials that a set of expressions can read.
type credentialReads struct {
	secrets                   []string // in upper case
	token, wholeGitHubContext bool
	diagnostics               diag.List
}

func (r *credentialReads) addExpression(t *workflow.Template, scope *expr.Scope) {
	scope.OnRead = func(context string, key expr.Value) {
		if context != "secrets" && context != "github" {
			return
		}
		names, isFinite := expr.ListTruthyValues(key)
		for _, name := range names {
			if upper := strings.ToUpper(expr.ToString(name)); context == "secrets" {
				r.secrets = append(r.secrets, upper)
			} else if upper == "TOKEN" {
				r.token = true
			}
		}
		switch {
		case isFinite:
		case context == "github":
			r.wholeGitHubContext = true
		default:
			r.diagnostics = append(r.diagnostics, diag.New(codes.DynamicSecret, t.Pos, "the workflow's text does not say which secrets this reads").
				WithHelp("name each one, as in secrets.NAME, or choose the name from a literal matrix"))
		}
	}
	// An evaluation error is reported at run time. OnRead has seen every read that precedes it.
	_, _ = t.Eval(scope)
}

// findReads returns the credentials that the expressions can read for row.
func (a *grantAnalysis) findReads(row *stream.Row) (reads credentialReads) {
	if len(a.credentialExpressions) > 0 {
		scope := a.node.newStaticScope(row)
		for _, t := range a.credentialExpressions {
			reads.addExpression(t, scope)
		}
		a.node.Workflow.File.Locate(reads.diagnostics...)
	}
	return reads
}

// computeGrants returns the grants of row in environment, which may be nil.
func (a *grantAnalysis) computeGrants(row *stream.Row, environment *stream.Environment) (stream.Grants, diag.List) {
	n, grants, reads := a.node, newEmptyGrants(), a.findReads(row)
	for _, name := range reads.secrets {
		sourceName := n.Workflow.resolveSecret(name, environment)
		if sourceName == "" {
			continue
		}
		if grants.Reads == nil {
			grants.Reads = map[string]string{}
		}
		grants.Reads[name] = sourceName
		if sourceName == stream.TokenSecret {
			reads.token = true
		} else {
			grants.Secrets = append(grants.Secrets, sourceName)
		}
	}
	grants.Secrets = sortUnique(grants.Secrets)
	if reads.token || reads.wholeGitHubContext || a.actionUsesToken {
		n.grantToken(&grants, reads.token) // toJSON(github) also works without a token
	}
	grants.OIDC = n.BuildPermissionsRoute().AllowsOIDC()
	if n.Workflow.Event.RunsForkWorkflow() && !n.Workflow.Facts.ForkCredentials {
		grants = grants.WithoutForkCredentials()
	}
	return grants, reads.diagnostics
}

// LocateSecret returns the position where the job first reads name from the secrets context. It falls back to
// a computed key, and then to the job.
func (n *Node) LocateSecret(name string) diag.Pos {
	var computed *workflow.Template
	for _, t := range n.getAnalysis().credentialExpressions {
		var reads credentialReads
		reads.addExpression(t, newUnknownScope())
		if slices.Contains(reads.secrets, strings.ToUpper(name)) {
			return t.Pos
		} else if computed == nil && len(reads.diagnostics) > 0 {
			computed = t
		}
	}
	if computed != nil {
		return computed.Pos
	}
	return n.Definition.Pos
}

func sortUnique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

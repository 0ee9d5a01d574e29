package policy

import (
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// tokenScopeRule warns of a token that has fewer scopes than on GitHub.
var tokenScopeRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.NoToken, codes.MissingScopes},
	CheckPlan: (*checker).checkToken,
}

// listProvenances returns the provenances that the job's builds can have, the most trusted first.
func listProvenances(n *plan.Node) (all []permissions.Provenance) {
	if n.Workflow.Event.Origin != stream.OriginAny {
		return []permissions.Provenance{plan.ClassifyEvent(n.Workflow.Event)}
	}
	for _, event := range n.ListEvents() {
		all = append(all, permissions.ClassifyEvent(event))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// A tokenKey holds the inputs that determine the diagnostics of a token.
type tokenKey struct {
	instance       *plan.WorkflowInstance
	jobPermissions *workflow.Permissions
	isRequired     bool
	provenance     permissions.Provenance
}

// checkToken compares the token that the job would get on GitHub with the one that it gets here.
func (c *checker) checkToken(n *plan.Node, p *stream.Plan) {
	grant := p.Grants.Token
	isRequired := p.Grants.TokenRefused != "" || grant != nil && !grant.Optional
	route := n.BuildPermissionsRoute()
	// In a local run the user supplies the token, so only a job that names it gets a warning.
	if !isRequired && (route.GetEffectivePermissions() == nil || c.Profile == config.Local) {
		return
	}
	// Jobs with the same `permissions` would get the same diagnostics.
	for _, provenance := range listProvenances(n) {
		key := tokenKey{n.Workflow, n.Definition.Permissions, isRequired, provenance}
		isDeficient, isCached := c.tokenResults[key]
		if !isCached || n.Workflow.Facts.Token.FindSourcePermissions(route) == nil {
			isDeficient = c.reportDeficientToken(n, provenance, isRequired)
		}
		c.tokenResults[key] = isDeficient
		if isDeficient {
			return
		}
	}
}

// reportDeficientToken warns if the job gets no token or too few scopes in builds of one provenance, and reports whether it warned.
func (c *checker) reportDeficientToken(n *plan.Node, provenance permissions.Provenance, isRequired bool) bool {
	scopes, err := n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), provenance)
	if denial, isDenied := errors.AsType[permissions.DenialReason](err); isDenied && isRequired {
		file, pos := n.LocatePermissions(n.Workflow.Facts.Token.FindSourcePermissions(n.BuildPermissionsRoute()))
		c.warn(file, diag.New(codes.NoToken, pos, "a job that uses GITHUB_TOKEN will fail: %v", denial).WithHelp("%s", denial.GetHelp()))
		return true
	}
	return c.reportMissingScopes(n, scopes, provenance, isRequired)
}

// reportMissingScopes warns of the scopes that a job requests and does not get, and reports whether there are any.
func (c *checker) reportMissingScopes(n *plan.Node, scopes permissions.Scopes, provenance permissions.Provenance, isRequired bool) bool {
	route, tokenRules := n.BuildPermissionsRoute(), n.Workflow.Facts.Token
	declared := route.GetEffectivePermissions()
	if declared == nil {
		return false
	}
	requested := route.GetRequestedScopes()
	missing := requested.Union(permissions.ExtractUnissuableScopes(declared)).FindExcess(scopes)
	for name, level := range missing {
		// read-all requests no particular scope, and checkout reads the repository without a token.
		if level == permissions.Read && (declared.All != "" || name == "contents" && !isRequired) {
			delete(missing, name)
		}
	}
	if len(missing) == 0 {
		return false
	}
	direct, err := tokenRules.GrantScopes(route, permissions.Direct)
	help := "no token here has such a scope: give the job a secret that does, or keep it on GitHub"
	switch hasIssuableScope := len(missing.LimitTo(requested)) > 0; {
	case errors.Is(err, permissions.DeniedWriteAll):
		help = permissions.DeniedWriteAll.GetHelp()
	case hasIssuableScope && provenance == permissions.MergeQueue:
		help = permissions.DeniedMergeQueue.Error()
	case hasIssuableScope && provenance == permissions.PullRequest:
		help = "a pull request gets at most contents: read; give the job a secret that may do more, or keep it on GitHub"
	case hasIssuableScope && tokenRules.Ceiling != nil && len(missing.LimitTo(requested).FindExcess(tokenRules.Ceiling)) > 0:
		help = "token.ceiling does not allow it"
	case hasIssuableScope && len(requested.FindExcess(direct)) > 0:
		help = "only top-level permissions count: " + permissions.DeniedEmpty.GetHelp()
	}
	description := missing.String()
	if declared.All != "" {
		description = declared.All + "-all"
	}
	file, pos := n.LocatePermissions(declared)
	c.warn(file, diag.New(codes.MissingScopes, pos, "the token will not have %s", description).WithHelp("%s", help))
	return true
}

// tokenIssuerRule warns of a granted token that no issuer will provide.
var tokenIssuerRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.NoTokenIssuer},
	CheckPlan: (*checker).checkTokenIssuer,
}

func (c *checker) checkTokenIssuer(n *plan.Node, p *stream.Plan) {
	if grant := p.Grants.Token; grant == nil || grant.Optional || c.HasTokenCommand {
		return
	}
	newDiagnostic := func(format string) *diag.Diagnostic {
		return diag.New(codes.NoTokenIssuer, n.Definition.Pos, "job %q uses GITHUB_TOKEN, and "+format, n.Definition.ID)
	}
	switch {
	case c.Profile == config.SelfHosted:
		c.warn(n.Workflow.File, newDiagnostic("Buildkite issues none to self-hosted agents").WithHelp("set token.command in the agents' configuration, such as to gha-broker's client"))
	case c.Profile != config.Hosted:
	case n.Workflow.Event.Provenance.UnverifiedRelease:
		c.warn(n.Workflow.File, newDiagnostic("Buildkite issues none for a release whose commit it did not resolve").WithHelp("connect the repository with the GitHub Code Access App"))
	case len(p.Grants.Scopes().FindExcess(permissions.ExtractScopes(n.Workflow.TopLevel.Definition.Permissions))) > 0:
		c.warn(n.Workflow.File, newDiagnostic("Buildkite does not follow a job's own permissions").WithHelp("token.job-permissions needs a token.command that does"))
	}
}

// containerOIDCRule warns of `id-token: write` in a job with a container, which has no OIDC endpoint.
var containerOIDCRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.NoOIDC},
	CheckPlan: (*checker).checkContainerOIDC,
}

func (c *checker) checkContainerOIDC(n *plan.Node, p *stream.Plan) {
	if p.Grants.OIDC && c.Profile != config.Local && n.Definition.Container != nil {
		file, pos := n.LocatePermissions(n.BuildPermissionsRoute().GetEffectivePermissions())
		c.warn(file, diag.New(codes.NoOIDC, pos, "job %q runs in a container, and only JavaScript actions outside one get identity tokens", n.Definition.ID).
			WithHelp("sign in from a job that has no container"))
	}
}

package report

import (
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// tokenRule records a job's token scopes, and reports the setup for a job that reads the token or may write with it.
var tokenRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.TokenSetting, codes.NoTokenIssuer},
	CheckJob: (*checker).checkToken,
}

func (c *checker) checkToken(n *plan.Node) {
	grants := c.job.grants
	scopes := grants.Scopes()
	// An unresolved action may have the token as the default of an input.
	if slices.ContainsFunc(n.ListActionUses(), func(use plan.ActionUse) bool { return use.Lock.Type == stream.LockUnresolved }) {
		scopes, _ = n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), permissions.Direct)
	}
	c.job.summary.Token = c.job.summary.Token.Union(scopes)

	requiresToken := grants.Token != nil && !grants.Token.Optional
	if !requiresToken && !hasWriteScope(scopes) || c.opts.Policy.HasTokenCommand {
		return
	}
	file, pos := n.LocatePermissions(n.Workflow.Facts.Token.FindSourcePermissions(n.BuildPermissionsRoute()))
	switch {
	case c.opts.Policy.Profile == config.Hosted:
		c.result.Needs.Settings = append(c.result.Needs.Settings, "github_workflow_access_tokens_enabled")
		c.reportOnce(file, "", diag.New(codes.TokenSetting, pos, "job %q needs GITHUB_TOKEN, which a pipeline gets only with a setting", n.Definition.ID))
	case !requiresToken: // the policy reports the jobs that require it
		c.report(file, "", diag.New(codes.NoTokenIssuer, pos, "the permissions allow writing, and Buildkite issues no token to self-hosted agents"))
	}
}

// oidcRule reports that a job's identity tokens get another issuer.
var oidcRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.OIDCTrust},
	CheckJob: (*checker).checkOIDC,
}

func (c *checker) checkOIDC(n *plan.Node) {
	if !c.job.grants.OIDC {
		return
	}
	c.job.summary.OIDC = true
	declared := n.BuildPermissionsRoute().GetEffectivePermissions()
	isGitHubOnly := func(use plan.ActionUse) bool { return findGitHubOnlyAction(use.Step.Uses, use.Step.With) != nil }
	// write-all allows OIDC, but is no evidence that a step uses it.
	if declared.All == "" && !slices.ContainsFunc(n.ListActionUses(), isGitHubOnly) {
		file, pos := n.LocatePermissions(declared)
		c.report(file, "", diag.New(codes.OIDCTrust, pos, "identity tokens will be Buildkite's, not GitHub's"))
	}
}

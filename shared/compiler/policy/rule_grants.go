package policy

import (
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// grantLimitRule enforces policy.allowed-secrets, max-permissions and deny-oidc.
var grantLimitRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.AllowedSecrets, codes.MaxPermissions, codes.DenyOIDC},
	CheckPlan: (*checker).checkGrantLimits,
}

func (c *checker) checkGrantLimits(n *plan.Node, p *stream.Plan) {
	limits, grants := c.Policy.Limits, p.Grants
	if limits.AllowedSecrets != nil {
		for _, name := range slices.Sorted(maps.Keys(grants.Reads)) {
			if secret := grants.Reads[name]; secret != stream.TokenSecret && !limits.AllowedSecrets.Allows(secret) {
				c.report(n.Workflow.File, diag.New(codes.AllowedSecrets, n.LocateSecret(name), "policy.allowed-secrets does not list %s", secret))
			}
		}
	}
	if limits.MaxPermissions != nil {
		if excess := grants.Scopes().FindExcess(limits.MaxPermissions); len(excess) > 0 {
			file, pos := n.LocatePermissions(n.Workflow.Facts.Token.FindSourcePermissions(n.BuildPermissionsRoute()))
			c.report(file, diag.New(codes.MaxPermissions, pos, "policy.max-permissions forbids a token with %v", excess).
				WithHelp("the policy allows %v", limits.MaxPermissions))
		}
	}
	if limits.DenyOIDC && grants.OIDC {
		file, pos := n.LocatePermissions(n.BuildPermissionsRoute().GetEffectivePermissions())
		c.report(file, diag.New(codes.DenyOIDC, pos, "policy.deny-oidc forbids id-token: write"))
	}
}

package policy

import (
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// forkRule warns of a job whose credentials are withheld because its pull request is from a fork.
var forkRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.ForkNoCredentials},
	CheckPlan: (*checker).checkWithheldCredentials,
}

func (c *checker) checkWithheldCredentials(n *plan.Node, p *stream.Plan) {
	if p.Grants.Withheld {
		c.warn(n.Workflow.File, diag.New(codes.ForkNoCredentials, n.Definition.Pos, "job %q gets no secrets and no OIDC token, because the pull request is from a fork", n.Definition.ID).
			WithHelp("GitHub withholds them too; the operator can set policy.fork-credentials = true"))
	}
}

// RestrictPlan returns the plan that a job runs with. If the job belongs to a fork's pull request
// and policy.fork-credentials is off, that is a copy of p without secrets, OIDC or write scopes.
// The planner removes the same grants, but it may have had another policy or another event.
func RestrictPlan(policy config.Policy, event *stream.Event, p *stream.Plan) *stream.Plan {
	if policy.ForkCredentials || !event.RunsForkWorkflow() {
		return p
	}
	restricted := *p
	restricted.Grants = p.Grants.WithoutForkCredentials()
	if token := p.Grants.Token; token != nil {
		scopes, err := permissions.PullRequest.LimitScopes(token.Permissions)
		restricted.Grants.Token = &stream.Token{Permissions: scopes, Optional: token.Optional}
		if err != nil {
			restricted.Grants.Token = nil
		}
	}
	return &restricted
}

// checkForkFacts rejects a fork's stream that was planned with policy.fork-credentials if policy does not set it.
func checkForkFacts(s *stream.Stream, policy config.Policy) error {
	isPlannedWithCredentials := slices.ContainsFunc(s.Facts, func(f *stream.Facts) bool { return f.ForkCredentials })
	if isPlannedWithCredentials && !policy.ForkCredentials && slices.ContainsFunc(s.Events, (*stream.Event).RunsForkWorkflow) {
		return errors.New("the stream was planned with policy.fork-credentials = true, which this configuration does not set")
	}
	return nil
}

package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/filter"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// environmentRule checks that the protection rules of a job's environment can be enforced.
var environmentRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.EnvironmentRule, codes.EnvironmentUnknown, codes.EnvironmentRef},
	CheckPlan: (*checker).checkEnvironment,
}

func (c *checker) checkEnvironment(n *plan.Node, p *stream.Plan) {
	env := p.Deployment
	if env == nil {
		return
	}
	pos := n.Definition.Environment.Name.Pos
	for _, reason := range env.Unenforced {
		c.report(n.Workflow.File, diag.New(codes.EnvironmentRule, pos, "environment %q cannot be protected here", env.Name).WithHelp("%s", reason))
	}
	if !env.Described && len(env.Unenforced) == 0 && c.Profile != config.Local {
		c.warn(n.Workflow.File, diag.New(codes.EnvironmentUnknown, pos, "the secrets and protection rules of environment %q are not known", env.Name).
			WithHelp("unless Buildkite can read them from GitHub, describe it under [environments.%q]", env.Name))
	}
	if err := CheckRef(env, n.Workflow.Event); err != nil && n.Workflow.Event.Origin != stream.OriginAny {
		c.warn(n.Workflow.File, diag.New(codes.EnvironmentRef, pos, "the job will fail: %v", err).WithHelp("keep it from other refs with `if`"))
	}
	if configured := c.Environments.FindByName(env.Name); configured != nil && isWeakerThan(env, configured) {
		c.report(n.Workflow.File, diag.New(codes.EnvironmentRule, pos, "environment %q was planned with other protection than the configuration gives it", env.Name).WithClass(diag.Refused).
			WithHelp("give every stage the same configuration"))
	}
}

func isWeakerThan(planned, configured *stream.Environment) bool {
	return configured.NeedsApproval() && !slices.Equal(planned.Teams, configured.Teams) || planned.WaitMinutes < configured.WaitMinutes ||
		len(configured.Refs) > 0 && !slices.Equal(planned.Refs, configured.Refs)
}

// environmentSecretRule rejects a job that reads <ENVIRONMENT>_<NAME> without declaring that environment.
// It checks the key that the job would fetch, which is the same through any alias, call or matrix.
var environmentSecretRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.EnvironmentSecretScoped},
	CheckPlan: (*checker).checkEnvironmentSecrets,
}

func (c *checker) checkEnvironmentSecrets(n *plan.Node, p *stream.Plan) {
	for _, name := range slices.Sorted(maps.Keys(p.Grants.Reads)) {
		key := p.Grants.Reads[name]
		for _, owner := range slices.Concat(n.Workflow.Facts.SecretOwners[key], c.Environments.FindSecretOwners(key)) {
			if !strings.EqualFold(owner, p.Environment) {
				c.report(n.Workflow.File, diag.New(codes.EnvironmentSecretScoped, n.LocateSecret(name), "%s is a secret of environment %q, which job %q does not declare", key, owner, n.Definition.ID).
					WithHelp("declare that environment in the job, or rename one of the two secrets that share this key"))
				break
			}
		}
	}
}

// CheckRef returns an error unless the ref of event can deploy to the environment e.
func CheckRef(e *stream.Environment, event *stream.Event) error {
	switch {
	case len(e.Refs) == 0:
		return nil
	case event.Provenance.Fork:
		return fmt.Errorf("environment %q limits the refs that deploy, and this one is a fork's", e.Name)
	case !filter.CompileList(e.Refs).Match(event.Ref):
		return fmt.Errorf("environment %q lets only %s deploy, not %s", e.Name, strings.Join(e.Refs, ", "), event.Ref)
	}
	return nil
}

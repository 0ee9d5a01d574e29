package report

import (
	"github.com/gha-project/gha/shared/compiler/rule"
)

// rules are the checks that only a migration needs. They are applied to every job that any event could run.
// Each CheckWorkflow runs after the checks of the workflow's jobs.
var rules = rule.Set[*checker]{triggerRule, actionRule, tokenRule, oidcRule, scriptRule, secretRule, runnerRule}

// unreadCallRules replace rules for a job that calls a workflow whose definition is not available.
var unreadCallRules = rule.Set[*checker]{unreadCallRule}

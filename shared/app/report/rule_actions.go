package report

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// actionRule lists a job's external actions, and reports those that work only in a run on GitHub.
var actionRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.Attestation, codes.TrustedPublishing, codes.GitHubService},
	CheckAction: (*checker).checkAction,
}

func (c *checker) checkAction(use plan.ActionUse) {
	uses := use.Step.Uses
	c.job.summary.addAction(uses, use.Lock)
	c.subjects[location{use.File.Path, uses.Pos}] = getActionName(uses)
	if action := findGitHubOnlyAction(uses, use.Step.With); action != nil {
		c.reportGitHubOnly(use.File, uses, action)
	}
}

func (c *checker) reportGitHubOnly(file diag.File, uses *workflow.Uses, action *gitHubOnlyAction) {
	c.report(file, action.name, diag.New(*action.code, uses.Pos, "%s %s", action.name, action.reason))
}

// unreadCallRule reports a call whose jobs are unknown, and records the most that they can be granted.
var unreadCallRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.UnreadWorkflow, codes.Attestation, codes.TrustedPublishing},
	CheckJob: (*checker).checkUnreadCall,
}

func (c *checker) checkUnreadCall(n *plan.Node) {
	job, uses := c.job.summary, &n.Definition.Call.Uses
	job.Token, _ = n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), permissions.Direct)
	job.OIDC = n.BuildPermissionsRoute().AllowsOIDC()
	job.addAction(uses, n.FindCalledLock())
	if action := findGitHubOnlyAction(uses, nil); action != nil {
		c.reportGitHubOnly(n.Workflow.File, uses, action)
	} else {
		c.report(n.Workflow.File, getActionName(uses), diag.New(codes.UnreadWorkflow, uses.Pos, "the jobs of %s were not checked", uses.Text))
	}
}

func (j *Job) addAction(uses *workflow.Uses, lock *stream.Lock) {
	if !uses.IsOutside() || lock == nil || lock.Type == stream.LockCheckout {
		return
	}
	name := getActionName(uses)
	_, ref, _ := strings.Cut(uses.Text, "@")
	action := Action{
		Name: name, Ref: ref, Pinned: uses.IsPinned(), Commit: lock.Commit, Unresolved: lock.Type == stream.LockUnresolved,
		ThirdParty: !strings.HasPrefix(name, "actions/") && !strings.HasPrefix(name, "github/"),
	}
	if !slices.Contains(j.Actions, action) {
		j.Actions = append(j.Actions, action)
	}
}

package event

import (
	"cmp"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A payloadBuilder builds the payload of a synthesized event: the members that workflows
// read, in GitHub's shapes. IDs are 0, and times are those of the head commit.
type payloadBuilder struct {
	*checkout
	triggers []*workflow.Trigger
	inputs   map[string]string
	schedule string
	action   string
	body     *expr.Object
}

func (b *payloadBuilder) getNumber() expr.Number { return expr.Number(cmp.Or(b.pull.Number, 1)) }

func (b *payloadBuilder) buildPayload(event string) (err error) {
	if b.action != "" {
		b.body.SetString("action", b.action)
	}
	switch event {
	case "push":
		b.addPush()
	case "pull_request", "pull_request_target":
		b.body.Set("number", b.getNumber()).Set("pull_request", b.buildPullRequest())
	case "pull_request_review":
		b.body.Set("review", b.buildComment().SetString("state", "commented")).Set("pull_request", b.buildPullRequest())
	case "pull_request_review_comment":
		b.body.Set("comment", b.buildComment()).Set("pull_request", b.buildPullRequest())
	case "issues":
		b.body.Set("issue", b.buildIssue("issues"))
	case "issue_comment":
		b.body.Set("issue", b.buildIssue("issues")).Set("comment", b.buildComment())
	case "merge_group":
		b.addMergeGroup()
	case "release":
		err = b.addRelease()
	case "create", "delete":
		b.body.SetString("ref", shortenRef(b.ref)).SetString("ref_type", b.getRefType()).SetString("pusher_type", "user")
	case "deployment", "deployment_status":
		b.addDeployment(event)
	case "repository_dispatch":
		b.body.SetString("branch", b.defaultBranch).Set("client_payload", expr.NewObject())
	case "workflow_dispatch":
		b.addDispatch()
	case "schedule":
		if cron := cmp.Or(b.schedule, cmp.Or(b.build, &buildenv.Build{}).Schedule); cron != "" {
			b.body.SetString("schedule", cron)
		}
	case "workflow_run":
		b.addWorkflowRun()
	}
	b.body.Set("repository", b.buildRepository()).Set("sender", b.buildAccount(b.user))
	return err
}

func (b *payloadBuilder) buildURL(parts ...string) string {
	return strings.Join(append([]string{b.ServerURL, b.Owner, b.Name}, parts...), "/")
}

func (b *payloadBuilder) getSHA() string { return b.getCommitID() }
func (b *payloadBuilder) formatCommitTime() string {
	return b.head.Committer.When.UTC().Format(time.RFC3339)
}

func (b *payloadBuilder) getTitle() string {
	title, _, _ := strings.Cut(b.head.Message, "\n")
	return strings.TrimSpace(title)
}

// findPreviousCommit returns the commit that the change starts from.
func (b *payloadBuilder) findPreviousCommit() string {
	switch {
	case b.base != nil:
		return b.base.Hash.String()
	case len(b.head.Parents) > 0:
		return b.head.Parents[0].String()
	}
	return zeroCommit
}

func (b *payloadBuilder) getRefType() string {
	if strings.HasPrefix(b.ref, tagPrefix) {
		return "tag"
	}
	return "branch"
}

func newObjectWithID() *expr.Object { return expr.NewObject().Set("id", expr.Number(0)) }

func (b *payloadBuilder) buildAccount(login string) *expr.Object {
	return newObjectWithID().SetString("login", login).SetString("type", "User")
}

func (b *payloadBuilder) buildRepository() *expr.Object {
	return newObjectWithID().SetString("name", b.Name).SetString("full_name", b.FullName()).
		Set("owner", b.buildAccount(b.Owner).SetString("name", b.Owner)).
		Set("private", expr.Bool(false)).Set("fork", expr.Bool(false)).
		SetString("html_url", b.buildURL()).SetString("clone_url", b.buildURL()+".git").
		SetString("default_branch", b.defaultBranch)
}

func buildSignature(s gitrepo.Signature) *expr.Object {
	return expr.NewObject().SetString("name", s.Name).SetString("email", s.Email)
}

func (b *payloadBuilder) buildCommit() *expr.Object {
	return expr.NewObject().SetString("id", b.getSHA()).SetString("tree_id", cmp.Or(b.snapshot.Tree, b.head.Tree.String())).
		SetString("message", b.head.Message).SetString("timestamp", b.head.Committer.When.Format(time.RFC3339)).
		Set("author", buildSignature(b.head.Author)).Set("committer", buildSignature(b.head.Committer))
}

func (b *payloadBuilder) addPush() {
	commit := b.buildCommit().Set("distinct", expr.Bool(true)).SetString("url", b.buildURL("commit", b.getSHA()))
	before, commits := b.findPreviousCommit(), &expr.Array{Items: []expr.Value{commit}}
	if b.getRefType() == "tag" {
		before, commits = zeroCommit, &expr.Array{}
	}
	compare := before[:12] + "..." + b.getSHA()[:12]
	if before == zeroCommit {
		compare = shortenRef(b.ref)
	}
	b.body.SetString("ref", b.ref).SetString("before", before).SetString("after", b.getSHA()).
		Set("created", expr.Bool(before == zeroCommit)).Set("deleted", expr.Bool(false)).Set("forced", expr.Bool(false)).
		Set("base_ref", nil).SetString("compare", b.buildURL("compare", compare)).
		Set("commits", commits).Set("head_commit", commit).Set("pusher", buildSignature(b.head.Committer).SetString("name", b.user))
}

// buildIssue returns the members that issues and pull requests share.
func (b *payloadBuilder) buildIssue(kind string) *expr.Object {
	state := "open"
	if b.action == "closed" {
		state = "closed"
	}
	return newObjectWithID().Set("number", b.getNumber()).SetString("state", state).SetString("title", b.getTitle()).Set("body", nil).
		Set("user", b.buildAccount(b.user)).SetString("author_association", b.getAssociation()).
		Set("labels", &expr.Array{}).Set("assignees", &expr.Array{}).SetString("html_url", b.buildURL(kind, expr.ToString(b.getNumber()))).
		SetString("created_at", b.formatCommitTime()).SetString("updated_at", b.formatCommitTime())
}

// getAssociation makes the user the owner of their own checkout. The role of a build's creator is unknown.
func (b *payloadBuilder) getAssociation() string {
	if b.build != nil {
		return "NONE"
	}
	return "OWNER"
}

func (b *payloadBuilder) buildComment() *expr.Object {
	return newObjectWithID().SetString("body", "").Set("user", b.buildAccount(b.user)).
		SetString("author_association", b.getAssociation()).SetString("created_at", b.formatCommitTime())
}

func (b *payloadBuilder) buildPullRequest() *expr.Object {
	buildBranch := func(branch, sha string) *expr.Object {
		return expr.NewObject().SetString("label", b.Owner+":"+branch).SetString("ref", branch).SetString("sha", sha).
			Set("user", b.buildAccount(b.Owner)).Set("repo", b.buildRepository())
	}
	head, labels := buildBranch(shortenRef(b.ref), b.getSHA()), &expr.Array{}
	if b.build != nil && b.build.IsFromFork() {
		fork := *b
		fork.checkout = &checkout{defaultBranch: b.defaultBranch}
		fork.Remote, _ = gitrepo.ParseRemote(b.pull.Repository)
		head.SetString("label", fork.Owner+":"+shortenRef(b.ref)).Set("user", b.buildAccount(fork.Owner)).Set("repo", fork.buildRepository().Set("fork", expr.Bool(true)))
	}
	for _, name := range b.pull.Labels {
		labels.Items = append(labels.Items, newObjectWithID().SetString("name", name))
	}
	return b.buildIssue("pull").Set("labels", labels).Set("draft", expr.Bool(b.pull.Draft || b.action == "converted_to_draft")).Set("merged", expr.Bool(false)).
		SetString("merge_commit_sha", cmp.Or(b.snapshot.Commit, cmp.Or(b.merge, b.head).Hash.String())).
		Set("head", head).Set("base", buildBranch(b.baseBranch, b.findBaseCommit()))
}

// findBaseCommit returns the tip of the base branch or, if that is unknown or is the head, the previous commit.
func (b *payloadBuilder) findBaseCommit() string {
	if b.base == nil {
		if tip := b.findBranchTip(b.baseBranch); tip != "" && tip != b.getSHA() {
			return tip
		}
	}
	return b.findPreviousCommit()
}

func (b *payloadBuilder) addMergeGroup() {
	base := b.findBaseCommit()
	b.body.Set("merge_group", expr.NewObject().SetString("head_sha", b.getSHA()).
		SetString("head_ref", branchPrefix+"gh-readonly-queue/"+b.baseBranch+"/pr-1-"+base).
		SetString("base_sha", base).SetString("base_ref", branchPrefix+b.baseBranch).Set("head_commit", b.buildCommit()))
}

func (b *payloadBuilder) addRelease() (err error) {
	tag, target := "", shortenRef(b.ref)
	if b.getRefType() == "tag" {
		tag, target = target, b.defaultBranch
	} else if b.repo != nil {
		tag, err = b.repo.FindTagAt(b.head)
	}
	tag = cmp.Or(tag, "v0.0.0")
	b.body.Set("release", newObjectWithID().SetString("tag_name", tag).SetString("name", tag).SetString("body", "").
		SetString("target_commitish", target).Set("draft", expr.Bool(false)).Set("prerelease", expr.Bool(b.action == "prereleased")).
		Set("author", b.buildAccount(b.user)).Set("assets", &expr.Array{}).SetString("html_url", b.buildURL("releases", "tag", tag)).
		SetString("created_at", b.formatCommitTime()).SetString("published_at", b.formatCommitTime()))
	return err
}

func (b *payloadBuilder) addDeployment(event string) {
	b.body.SetString("action", "created").Set("deployment", newObjectWithID().SetString("ref", shortenRef(b.ref)).SetString("sha", b.getSHA()).
		SetString("task", "deploy").SetString("environment", "production").Set("payload", expr.NewObject()))
	if event == "deployment_status" {
		b.body.Set(event, newObjectWithID().SetString("state", "success").SetString("environment", "production"))
	}
}

func (b *payloadBuilder) addDispatch() {
	inputs := expr.NewObject()
	for _, name := range listSortedKeys(b.inputs) {
		inputs.SetString(name, b.inputs[name])
	}
	b.body.Set("inputs", inputs).SetString("ref", b.ref)
}

func (b *payloadBuilder) addWorkflowRun() {
	name, status, conclusion := "", "completed", expr.Value(expr.String("success"))
	for _, t := range b.triggers {
		name = cmp.Or(name, cmp.Or(listTexts(t.Workflows)...))
	}
	if b.action != "completed" {
		status, conclusion = b.action, nil
	}
	b.body.Set("workflow", newObjectWithID().SetString("name", name)).
		Set("workflow_run", newObjectWithID().SetString("name", name).SetString("event", "push").SetString("status", status).
			Set("conclusion", conclusion).SetString("head_branch", shortenRef(b.ref)).SetString("head_sha", b.getSHA()).
			Set("head_commit", b.buildCommit()).Set("head_repository", b.buildRepository()).Set("actor", b.buildAccount(b.user)).
			Set("run_number", expr.Number(1)).Set("run_attempt", expr.Number(1)).Set("pull_requests", &expr.Array{}))
}

package event

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// applyBuild overrides the checkout's repository, ref and commit with the build's.
func (c *checkout) applyBuild(b *buildenv.Build, merge bool) error {
	c.build, c.pull = b, b.PullRequest
	if remote, ok := gitrepo.ParseRemote(b.Repository); ok {
		c.Remote = remote
	}
	c.user, c.defaultBranch = cmp.Or(b.Creator, "buildkite"), cmp.Or(b.DefaultBranch, c.defaultBranch)
	c.baseBranch = b.PullRequest.BaseBranch
	_, forkBranch, _ := strings.Cut(b.Branch, ":")
	switch {
	case b.Tag != "":
		c.ref = tagPrefix + b.Tag
	case forkBranch != "" && buildenv.IsPullRequest(b.ResolveEventName(false)): // under another event, OWNER:main must not be treated as main
		c.ref = branchPrefix + forkBranch
	case b.Branch != "":
		c.ref = branchPrefix + b.Branch
	}
	c.checkedOut = c.head
	name, mergedHead := b.Commit, ""
	if c.head != nil && len(c.head.Parents) == 2 {
		mergedHead = c.head.Parents[1].String()
	}
	switch {
	case mergedHead != "" && b.PullRequest.MergedByAgent, merge && b.HasMerge() && mergedHead == name:
		c.merge, name = c.head, mergedHead
	case !workflow.IsCommit(name) && c.head == nil:
		return fmt.Errorf("BUILDKITE_COMMIT is %q, and there is no checkout to resolve it in", name)
	case !workflow.IsCommit(name), c.head != nil && c.head.Hash.String() == name:
		return nil
	}
	c.head = &gitrepo.Commit{Hash: gitrepo.Hash(name)}
	if c.repo != nil {
		commit, _ := c.repo.ReadCommit(name) // a missing commit only leaves fields of a synthesized payload empty
		c.head = cmp.Or(commit, c.head)
	}
	return nil
}

// loadBuildEvent populates the event of a Buildkite build, or one that the flags simulate on its commit.
func (m *matcher) loadBuildEvent(local *checkout) error {
	e, b := m.event, m.opts.Build
	buildEventName := b.ResolveEventName(len(m.opts.Inputs) > 0)
	if e.Name != buildEventName || m.opts.Ref != "" || m.opts.Activity != "" {
		err := m.synthesizeEvent(local, stream.OriginBuild, m.opts.Activity)
		if local.isRefOverridden || e.Ref != local.ref || buildenv.IsPullRequest(buildEventName) {
			e.Origin = stream.OriginSnapshot // this ref is not the build's
		}
		return err
	}
	if !slices.Contains(workflow.ListEvents(), buildEventName) {
		return fmt.Errorf("the build is for %.40q, which is not an event that starts workflows", buildEventName)
	}
	body, err := m.readWebhook()
	switch {
	case err != nil:
		return err
	case body != "":
		e.Origin, e.Payload = stream.OriginWebhook, body
		local.populateEvent(e)
	case !slices.Contains([]string{"push", "pull_request", "workflow_dispatch", "schedule"}, buildEventName):
		return fmt.Errorf("the build is for %s, which cannot run without its webhook: a rebuild may have lost it, and --offline does not fetch it", buildEventName)
	case buildEventName == "pull_request":
		err = m.synthesizeEvent(local, stream.OriginBuild, cmp.Or(b.Activity, "synchronize"))
	default:
		err = m.synthesizeEvent(local, stream.OriginBuild, "")
	}
	if err != nil {
		return err
	}
	m.applyBuildLocation(local)
	return cmp.Or(m.verifySelectedWorkflow(local), m.verifyWebhook())
}

// readWebhook returns the body of the webhook that created the build, or "" if there is none for its event.
func (m *matcher) readWebhook() (string, error) {
	name, b := m.event.Name, m.opts.Build
	if m.opts.Webhook == nil || name == "schedule" {
		return "", nil
	}
	body, err := m.opts.Webhook()
	if err != nil || body == "" {
		return "", err
	}
	if len(body) > MaxSize {
		return "", fmt.Errorf("the build's webhook is larger than the limit of %d MiB", MaxSize>>20)
	}
	payload := (&stream.Event{Payload: body}).ParsePayload()
	if payload == nil {
		return "", errors.New("the build's webhook is not a JSON object")
	}
	switch {
	case isPayloadOfEvent(name, payload):
		return body, nil
	case b.Event != "" || payload.Get("release") != nil:
		return "", fmt.Errorf("the build is for %s, but its webhook is of another event", name)
	}
	return "", nil // for example a push webhook, in a build whose event is its branch's pull_request
}

// isPayloadOfEvent reports whether payload has the member that the event requires.
func isPayloadOfEvent(event string, payload *expr.Object) bool {
	member := map[string]string{
		"push": "ref", "release": "release", "merge_group": "merge_group", "issues": "issue", "issue_comment": "comment",
		"deployment": "deployment", "deployment_status": "deployment_status",
	}[event]
	if buildenv.IsPullRequest(event) {
		member = "pull_request"
	}
	return (member == "" || payload.Get(member) != nil) && (event == "release" || payload.Get("release") == nil)
}

// applyBuildLocation sets the build's repository, ref and commit in the event, overriding its payload.
func (m *matcher) applyBuildLocation(local *checkout) {
	e, b := m.event, m.opts.Build
	e.ServerURL, e.SHA = local.ServerURL, local.head.Hash.String()
	if name := local.FullName(); !strings.EqualFold(name, e.Repository) {
		e.Repository = name
	}
	number := cmp.Or(getString(e.ParsePayload(), "pull_request", "number"), getString(e.ParsePayload(), "number"))
	if b.PullRequest.Number != 0 {
		number = strconv.Itoa(b.PullRequest.Number)
	}
	switch {
	case buildenv.IsPullRequest(e.Name) && local.merge != nil:
		e.Ref, e.SHA = "refs/pull/"+number+"/merge", local.merge.Hash.String()
		m.logf("building the merge commit %.12s of pull request #%s, whose head is %.12s", e.SHA, number, local.head.Hash)
		return
	case workflow.IsCommit(b.Selected.Ref):
		e.Ref = ""
	case b.Selected.Ref != "":
		e.Ref = b.Selected.Ref
	case buildenv.IsPullRequest(e.Name):
		e.Ref = "refs/pull/" + number + "/head"
	default:
		e.Ref = local.ref
	}
	if buildenv.IsPullRequest(e.Name) && b.HasMerge() && !m.opts.Merge {
		m.logf(`building the head commit %.12s of pull request #%s; for its merge commit, as on GitHub, set pull-request-commit to "merge"`, e.SHA, number)
	} else if buildenv.IsPullRequest(e.Name) {
		m.logf("building the head commit %.12s of pull request #%s", e.SHA, number)
	}
}

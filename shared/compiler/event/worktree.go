package event

import (
	"cmp"
	"context"
	"slices"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// takeSnapshot makes the working tree's snapshot the commit of a simulated event,
// so that GITHUB_SHA is the commit that jobs check out.
func (m *matcher) takeSnapshot(ctx context.Context) error {
	if m.opts.Snapshots == nil || !slices.ContainsFunc(m.workflows, mayCheckOut) {
		return nil
	}
	m.opts.Snapshots.ShareRepository(m.stream.ResolveRoot(m.root), m.checkout.repo)
	taken, err := m.opts.Snapshots.Get(ctx, m.stream, m.root)
	if err == nil {
		m.checkout.snapshot = taken.Record
	}
	return err
}

// mayCheckOut is false for a workflow that has only `run` steps, whose jobs never see the repository.
func mayCheckOut(w *stream.Workflow) bool {
	return slices.ContainsFunc(w.Definition.Jobs, func(job *workflow.Job) bool {
		return job.Call != nil || slices.ContainsFunc(job.Steps, func(step *workflow.Step) bool { return step.Uses != nil })
	})
}

// getCommitID returns the ID of the commit that the event is for.
func (c *checkout) getCommitID() string { return cmp.Or(c.snapshot.Commit, c.head.Hash.String()) }

// listLocalChanges returns the paths that differ from the base.
func (m *matcher) listLocalChanges(ctx context.Context) ([]string, error) {
	if record, _ := m.stream.FindSnapshot(m.root); record.Committed {
		return m.checkout.repo.ListChangesBetween(ctx, m.checkout.base, m.checkout.head)
	}
	return m.checkout.repo.ListChangesSince(ctx, m.checkout.base)
}

// populateFromPayload fills in e from a webhook body alone. It returns false if that
// leaves a value to the checkout, which costs Git processes to read.
func populateFromPayload(e *stream.Event) bool {
	(&checkout{head: &gitrepo.Commit{}}).populateEvent(e)
	hasBranches := e.Name != "pull_request" && e.Name != "pull_request_target" || e.BaseRef != "" && e.HeadRef != ""
	// Only the checkout shows whether a deployment's ref is a tag.
	return hasBranches && e.ParsePayload().Get("deployment") == nil && e.SHA != zeroCommit && e.Repository != "/" &&
		!slices.Contains([]string{e.ServerURL, e.DefaultBranch, e.Actor, e.Ref}, "")
}

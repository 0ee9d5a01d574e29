package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// maxPushedCommits is the size of a push above which GitHub runs a workflow whatever its path filters.
const maxPushedCommits = 1000

// listWebhookChanges verifies that the webhook is the build's, and diffs the commits that GitHub would.
func (m *matcher) listWebhookChanges(ctx context.Context) (*changedFiles, error) {
	e := cmp.Or(m.push, m.event) // the event of the webhook
	local, body := m.checkout, e.ParsePayload()
	switch {
	case local.repo == nil || local.checkedOut == nil:
		return nil, errors.New("the workflow is in no Git repository")
	case local.repo.IsShallow():
		return nil, errors.New("the checkout is shallow")
	}
	comparisons := []comparison{compareRepository(getString(body, "repository", "full_name"), e.Repository)}
	findBase := m.findPushBase
	if m.event.Name != "push" {
		findBase = m.findPullRequestBase
	}
	if head := local.head.Hash.String(); e.Name == "push" {
		comparisons = append(comparisons, comparison{"ref", getString(body, "ref"), e.Ref}, comparison{"commit", getString(body, "after"), head})
	} else {
		comparisons = append(comparisons, comparison{"commit", getString(body, "pull_request", "head", "sha"), head},
			comparison{"number", getString(body, "pull_request", "number"), strconv.Itoa(local.pull.Number)},
			comparison{"base branch", getString(body, "pull_request", "base", "ref"), local.pull.BaseBranch})
	}
	origin, _ := local.repo.FindOrigin()
	if err := cmp.Or(checkAgainstBuild("the webhook", comparisons...), checkAgainstBuild("the checkout",
		compareRepository(origin.FullName(), e.Repository), comparison{"commit", local.checkedOut.Hash.String(), e.SHA})); err != nil {
		return nil, err
	}
	if pushed := collectPushedCommits(body); m.push == nil && len(pushed) > maxPushedCommits {
		_, err := m.findBoundaryParents(pushed)
		return nil, err
	}
	base, err := findBase(ctx)
	if err != nil {
		return nil, err
	}
	paths, err := local.repo.ListChangesBetween(ctx, base, local.head)
	if err != nil {
		return nil, err
	}
	if base == nil {
		return &changedFiles{"the repository began", paths}, nil
	}
	return &changedFiles{base.Hash.String()[:12], paths}, nil
}

// findPushBase returns the base of a two-dot diff: the branch's old tip, or else the parent of the first commit pushed to a new one.
// A branch that is created at an existing commit is compared with that commit.
func (m *matcher) findPushBase(ctx context.Context) (*gitrepo.Commit, error) {
	if before := getString(m.event.ParsePayload(), "before"); before != zeroCommit {
		return m.loadCommit(ctx, "the commit before the push", before)
	}
	pushed := collectPushedCommits(m.event.ParsePayload())
	if _, isListed := m.event.ParsePayload().Get("commits").(*expr.Array); !isListed {
		return nil, errors.New("the webhook of the new branch does not list its commits")
	}
	parents, err := m.findBoundaryParents(pushed)
	switch {
	case err != nil || len(parents) == 0:
		return nil, err
	case len(parents) > 1:
		return nil, fmt.Errorf("the new branch leaves older history at %d commits, so where it starts is ambiguous", len(parents))
	}
	return m.loadCommit(ctx, "the start of the new branch", parents[0])
}

func collectPushedCommits(push *expr.Object) map[string]bool {
	pushed := map[string]bool{}
	if commits, ok := push.Get("commits").(*expr.Array); ok {
		for _, item := range commits.Items {
			commit, _ := item.(*expr.Object)
			pushed[getString(commit, "id")] = true
		}
	}
	return pushed
}

// findBoundaryParents returns the parents of pushed commits that were not pushed. It fails unless
// every pushed commit is reachable from the head through pushed commits.
func (m *matcher) findBoundaryParents(pushed map[string]bool) (parents []string, err error) {
	head := m.checkout.head.Hash.String()
	seen, reachedCount := map[string]bool{head: true}, 0
	for queue := []string{head}; len(queue) > 0; queue = queue[1:] {
		if !pushed[queue[0]] {
			parents = append(parents, queue[0])
			continue
		}
		commit, err := m.checkout.repo.ReadCommit(queue[0])
		if err != nil {
			return nil, err
		}
		reachedCount++
		for _, hash := range commit.Parents {
			if parent := hash.String(); !seen[parent] {
				seen[parent] = true
				queue = append(queue, parent)
			}
		}
	}
	if reachedCount != len(pushed) {
		return nil, errors.New("the commits that the webhook lists are not those that lead to the build's")
	}
	return parents, nil
}

// findPullRequestBase returns the base of a three-dot diff: the merge base of the head and the base branch.
func (m *matcher) findPullRequestBase(ctx context.Context) (*gitrepo.Commit, error) {
	if m.baseTipErr != nil {
		return nil, m.baseTipErr
	}
	m.checkout.repo.RefreshObjects()
	tip, err := m.loadCommit(ctx, "the pull request's base", getString(m.event.ParsePayload(), "pull_request", "base", "sha"))
	if err != nil {
		return nil, err
	}
	bases, err := m.checkout.repo.FindMergeBases(m.checkout.head, tip)
	if err != nil {
		return nil, err
	}
	if len(bases) > 1 {
		return nil, fmt.Errorf("the pull request has %d merge bases, so what it changes is ambiguous", len(bases))
	}
	return bases[0], nil
}

// loadCommit returns a commit that the webhook names. The agent fetches only the
// build's own, so another, such as the tip that a forced push replaced, is fetched now.
func (m *matcher) loadCommit(ctx context.Context, description, name string) (*gitrepo.Commit, error) {
	if !workflow.IsCommit(name) {
		return nil, fmt.Errorf("the webhook does not name %s", description)
	}
	repo := m.checkout.repo
	commit, err := repo.ReadCommit(name)
	if err != nil {
		if err := m.opts.Build.FetchRevision(ctx, name); err != nil {
			return nil, fmt.Errorf("%s, %.12s, is not in the checkout: %w", description, name, err)
		}
		repo.RefreshObjects()
		return repo.ReadCommit(name)
	}
	return commit, nil
}

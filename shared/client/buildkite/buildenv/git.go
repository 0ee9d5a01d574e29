package buildenv

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// gitTimeout ends a fetch from a server that does not respond.
const gitTimeout = 5 * time.Minute

// runGit runs installed Git in the checkout. It has the job's environment, and so
// whatever access the agent used to make that checkout.
func (b *Build) runGit(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	return gitcmd.New(gitcmd.InheritAll, os.Environ()).WithDir(b.Checkout).WithEnv("GIT_LITERAL_PATHSPECS=1").Output(ctx, args...)
}

// FetchRevision adds a commit, or a full ref, and its history to the checkout. It moves no ref but FETCH_HEAD.
func (b *Build) FetchRevision(ctx context.Context, name string) error {
	_, err := b.runGit(ctx, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", "origin", name)
	return err
}

// FetchBaseBranch returns the commit at the tip of the pull request's base branch. Where only the
// agent's checkout phase has credentials, the fetch fails and the tip is the one that it fetched.
func (b *Build) FetchBaseBranch(ctx context.Context) (string, error) {
	branch, revision := b.PullRequest.BaseBranch, "FETCH_HEAD"
	if branch == "" || strings.ContainsAny(branch, ":*~^") || strings.Contains(branch, "@{") {
		return "", fmt.Errorf("BUILDKITE_PULL_REQUEST_BASE_BRANCH is %q, expected a branch name", branch)
	}
	fetchErr := b.FetchRevision(ctx, "refs/heads/"+branch)
	if fetchErr != nil {
		revision = "refs/remotes/origin/" + branch
	}
	tip, err := b.runGit(ctx, "rev-parse", "--verify", revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("failed to fetch the base branch %q: %w", branch, cmp.Or(fetchErr, err))
	}
	return tip, nil
}

// IsTracked reports whether the checkout tracks a workflow. It fails if that is not a regular file.
func (b *Build) IsTracked(ctx context.Context, file string) (bool, error) {
	entry, err := b.runGit(ctx, "ls-tree", "HEAD", "--", file)
	if entry != "" && !strings.HasPrefix(entry, "100") {
		return false, fmt.Errorf("%s is not a regular file", file)
	}
	return entry != "", err
}

package buildenv

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// MetaData is the build's meta-data store, which any of its jobs can write.
type MetaData interface {
	MetaData(ctx context.Context, key string) (string, error)
	SetMetaData(ctx context.Context, key, value string) error
}

const mergeKey = "gha:merge-commit"

// HasMerge reports whether the build is for the head commit of a pull request that has a test merge commit.
// A build for HEAD is left to the agent, which can check out the merge commit itself.
func (b *Build) HasMerge() bool {
	return b.PullRequest.Number != 0 && IsPullRequest(b.ResolveEventName(false)) && b.Activity != "closed" && !b.IsSymbolicCommit
}

// CheckOutMerge moves the checkout to GitHub's merge of the pull request into its base.
//
// GitHub creates a new one whenever the base moves, so the first that a build fetches
// is pinned in its meta-data. A pin is accepted only if it merges the build's commit.
func (b *Build) CheckOutMerge(ctx context.Context, pins MetaData) error {
	merge, err := pins.MetaData(ctx, mergeKey)
	switch {
	case err != nil:
	case merge == "":
		merge, err = b.waitForMerge(ctx)
		if err == nil {
			err = pins.SetMetaData(ctx, mergeKey, merge)
		}
	case !workflow.IsCommit(merge):
		err = fmt.Errorf("the meta-data %s is not a commit", mergeKey)
	default:
		merge, err = b.fetchMerge(ctx, merge)
	}
	if err == nil {
		_, err = b.runGit(ctx, "checkout", "--quiet", "--detach", merge, "--")
	}
	if err != nil {
		return fmt.Errorf("the merge commit of pull request #%d: %w", b.PullRequest.Number, err)
	}
	return nil
}

// waitForMerge retries because GitHub creates the merge commit after it sends the webhook.
func (b *Build) waitForMerge(ctx context.Context) (string, error) {
	var merge string
	err := retry.Do(ctx, retry.Policy{MaxAttempts: 4, InitialDelay: time.Second}, func() (err error) {
		merge, err = b.fetchMerge(ctx, fmt.Sprintf("refs/pull/%d/merge", b.PullRequest.Number))
		return err
	})
	return merge, err
}

func (b *Build) fetchMerge(ctx context.Context, name string) (string, error) {
	if err := b.FetchRevision(ctx, name); err != nil {
		return "", err
	}
	merge, err := b.runGit(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	if err != nil {
		return "", err
	}
	// The object has its parents even where a shallow clone hides them.
	object, err := b.runGit(ctx, "cat-file", "commit", merge)
	headers, _, _ := strings.Cut(object, "\n\n")
	if parents := strings.Split(headers, "\nparent "); err == nil && (len(parents) != 3 || !strings.HasPrefix(parents[2], b.Commit)) {
		err = fmt.Errorf("%s does not merge the build's commit %.12s", name, b.Commit)
	}
	return merge, err
}

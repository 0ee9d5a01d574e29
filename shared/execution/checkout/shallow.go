package checkout

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// infiniteDepth is the depth that makes Git fetch all history.
const infiniteDepth = math.MaxInt32

// deepenHistory fetches from the server the commits that fetch-depth requires and a shallow clone lacks.
func (c *checkout) deepenHistory(ctx context.Context, repo gitcmd.Runner, t target) error {
	missingDepths, err := c.findMissingHistory(ctx, repo, t)
	if err != nil || len(missingDepths) == 0 {
		return err
	}
	if err := c.fetchMissingHistory(ctx, repo, t, missingDepths); err != nil {
		return fmt.Errorf("fetch-depth: %d needs commits that the shallow clone %s lacks; run `git fetch --unshallow` there: %w",
			c.Inputs.FetchDepth, c.Snapshot.Dir, err)
	}
	return nil
}

// findMissingHistory returns the depth to fetch from each commit at which the user's clone ends too early.
func (c *checkout) findMissingHistory(ctx context.Context, repo gitcmd.Runner, t target) (map[string]int, error) {
	if len(c.Snapshot.Overlay.ShallowCommits) == 0 || c.Inputs.FetchDepth == 1 {
		return nil, nil
	}
	depths, err := measureDepths(ctx, repo, t.commit)
	if err != nil {
		return nil, err
	}
	fetchedBoundary, _ := os.ReadFile(getGitPath(repo, "shallow")) // absent if the fetched history is complete
	missingDepths := map[string]int{}
	for _, hash := range c.Snapshot.Overlay.ShallowCommits {
		commit, missingDepth := string(hash), infiniteDepth
		depth, isAncestor := depths[commit]
		if c.Inputs.FetchDepth > 0 {
			missingDepth = c.Inputs.FetchDepth - depth + 1
		}
		if !strings.Contains(string(fetchedBoundary), commit) || c.Inputs.FetchDepth > 0 && (!isAncestor || missingDepth == 1) {
			continue
		}
		object, err := repo.Output(ctx, "cat-file", "commit", commit)
		if err != nil {
			return nil, err
		}
		if headers, _, _ := strings.Cut(object, "\n\n"); strings.Contains(headers, "\nparent ") { // Git also lists a root commit as shallow
			missingDepths[commit] = missingDepth
		}
	}
	return missingDepths, nil
}

// measureDepths returns the depth of each ancestor of tip, which itself has depth 1.
func measureDepths(ctx context.Context, repo gitcmd.Runner, tip string) (map[string]int, error) {
	output, err := repo.Output(ctx, "rev-list", "--topo-order", "--parents", tip)
	if err != nil {
		return nil, err
	}
	depths := map[string]int{tip: 1}
	for line := range strings.Lines(output) { // a commit comes after all its children
		commits := strings.Fields(line)
		parentDepth := depths[commits[0]] + 1
		for _, parent := range commits[1:] {
			if depth, ok := depths[parent]; !ok || parentDepth < depth {
				depths[parent] = parentDepth
			}
		}
	}
	return depths, nil
}

func (c *checkout) fetchMissingHistory(ctx context.Context, repo gitcmd.Runner, t target, missingDepths map[string]int) error {
	online, err := c.enableNetwork(repo)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Log, "Fetching from %s the history that the shallow clone lacks\n", c.getOriginURL())
	refspecsByDepth := map[int][]string{}
	for commit, depth := range missingDepths {
		refspecsByDepth[depth] = append(refspecsByDepth[depth], commit)
	}
	if c.Inputs.FetchDepth == 0 { // a shallow clone usually has only one branch
		refspecsByDepth[infiniteDepth] = append(refspecsByDepth[infiniteDepth], allBranchesRefspec, allTagsRefspec)
		if t.ref != "" {
			refspecsByDepth[infiniteDepth] = append(refspecsByDepth[infiniteDepth], "^"+t.ref)
		}
	}
	for _, depth := range slices.Sorted(maps.Keys(refspecsByDepth)) {
		args := slices.Concat(getFetchArgs(depth), []string{"--quiet", "--no-write-fetch-head", "--refmap=", "origin"}, refspecsByDepth[depth])
		if err := c.retryFetch(ctx, func() error { return online.Run(ctx, args...) }); err != nil {
			return err
		}
	}
	return nil
}

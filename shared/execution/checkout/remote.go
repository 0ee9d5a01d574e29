package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// checkOutRemote follows the stock action's git-source-provider.ts.
func (c *checkout) checkOutRemote(ctx context.Context, repo gitcmd.Runner) (commit string, err error) {
	if err := checkoutspec.ValidateRepository(c.Inputs.Repository); err != nil {
		return "", err
	}
	online, err := c.enableNetwork(repo)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(c.Log, "Fetching %s\n", c.getOriginURL())
	sampleCommit := c.target.commit
	if c.target == (target{}) {
		if c.target.ref, sampleCommit, err = c.findDefaultBranch(ctx, online); err != nil {
			return "", err
		}
	} else if sampleCommit == "" && c.isEventRepository() {
		sampleCommit = c.Event.SHA
	}
	if err := c.target.validate(); err != nil {
		return "", err
	}
	if err := initRepository(ctx, repo, c.getOriginURL(), sampleCommit); err != nil {
		return "", err
	}
	t, commit, err := c.fetchTarget(ctx, repo, online)
	if err != nil {
		return "", err
	}
	if c.Inputs.LFS && len(c.Inputs.SparsePatterns) == 0 {
		if err := c.retryFetch(ctx, func() error { return online.WithProgram(c.Tools.LFS).Run(ctx, "fetch", "origin", commit) }); err != nil {
			return "", err
		}
	}
	if err := configureSparseCheckout(ctx, online, c.Inputs); err != nil {
		return "", err
	}
	if err := online.Run(ctx, t.getCheckoutArgs()...); err != nil {
		return "", err
	}
	if len(c.Inputs.SparsePatterns) > 0 && !c.Inputs.SparseCone { // a cone always includes the top-level files
		if err := fetchGitmodules(ctx, online); err != nil {
			return "", err
		}
	}
	return commit, c.fetchSubmodules(ctx, repo, c.Inputs.Submodules)
}

func (c *checkout) findDefaultBranch(ctx context.Context, online gitcmd.Runner) (ref, commit string, err error) {
	var output string
	err = c.retryFetch(ctx, func() (err error) {
		output, err = online.Output(ctx, "ls-remote", "--symref", c.getOriginURL(), "HEAD")
		return err
	})
	// The output is "ref: refs/heads/main HEAD", then "COMMIT HEAD".
	if fields := strings.Fields(output); len(fields) >= 5 && fields[0] == "ref:" {
		return fields[1], fields[3], err
	}
	return "", "", cmp.Or(err, errors.New("the repository has no default branch"))
}

// fetchTarget fetches the target, and returns it with its ref in full.
func (c *checkout) fetchTarget(ctx context.Context, repo, online gitcmd.Runner) (t target, commit string, err error) {
	t = c.target
	attempts := [][]string{t.getRefspecs()}
	if c.Inputs.FetchDepth == 0 {
		// The second attempt is for a branch that has new commits, or a ref that is no branch or tag.
		attempts = slices.Insert(attempts, 0, []string{allBranchesRefspec, allTagsRefspec})
	} else if c.Inputs.FetchTags {
		attempts[0] = append(attempts[0], allTagsRefspec)
	}
	args := getFetchArgs(c.Inputs.FetchDepth)
	if filter := c.Inputs.Filter; filter != "" || len(c.Inputs.SparsePatterns) > 0 {
		args = append(args, "--filter="+cmp.Or(filter, "blob:none"))
	}
	for _, refspecs := range attempts {
		err = c.retryFetch(ctx, func() error {
			err := online.Run(ctx, slices.Concat(args, []string{"origin"}, refspecs)...)
			if c.target.isShort() && gitcmd.HasExitCode(err, 1) {
				return nil // neither glob matched, which is reported below
			}
			return err
		})
		if err != nil {
			return t, "", err
		}
		for _, t = range c.target.listCandidates() {
			commit, err = repo.Query(ctx, "rev-parse", "--verify", "--quiet", t.getLocalRef()+"^{commit}")
			if err != nil || commit != "" && (t.commit == "" || commit == t.commit) {
				return t, commit, err
			}
		}
	}
	if commit != "" {
		return t, "", fmt.Errorf("%s has moved since the event: expected %s, got %s", t.ref, t.commit, commit)
	}
	return t, "", fmt.Errorf("no branch, tag or commit is named %q", cmp.Or(c.target.ref, c.target.commit))
}

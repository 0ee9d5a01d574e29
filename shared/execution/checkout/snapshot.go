package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// checkOutLocal checks out the event's repository from this machine. It returns no commit if the target is not here.
func (c *checkout) checkOutLocal(ctx context.Context, repo gitcmd.Runner) (commit string, err error) {
	if err := checkoutspec.ValidateRef(c.target.ref); err != nil {
		return "", err
	}
	t, err := c.resolveLocalTarget(ctx)
	if err != nil || t.commit == "" {
		return "", err
	}
	if record := c.Snapshot.Record; t.commit == record.Commit && t.commit != record.Head {
		fmt.Fprintf(c.Log, "Checking out the snapshot %.12s of the working tree %s, with its uncommitted changes\n", t.commit, c.Snapshot.Dir)
	} else {
		fmt.Fprintf(c.Log, "Checking out %s at %.12s from the repository in %s\n", cmp.Or(t.ref, "the commit"), t.commit, c.Snapshot.Dir)
	}
	if err := c.copyHistory(ctx, c.Snapshot.Source, repo, t); err != nil {
		return "", err
	}
	if err := c.deepenHistory(ctx, repo, t); err != nil {
		return "", err
	}
	if err := configureSparseCheckout(ctx, repo, c.Inputs); err != nil {
		return "", err
	}
	// The server supplies the blobs and LFS objects that this machine lacks.
	writer := c.withLocalLFS(repo)
	if c.Inputs.LFS || c.Snapshot.PartialCloneFilter != "" {
		if online, err := c.enableNetwork(repo); err == nil {
			writer = online
		} else if !errors.Is(err, ErrOffline) {
			return "", err
		}
	}
	if err := c.writeFiles(ctx, c.Snapshot.Source, writer, t); err != nil {
		return "", err
	}
	return t.commit, c.copySubmodules(ctx, c.Snapshot.Source, repo, c.Inputs.Submodules)
}

// resolveLocalTarget returns the target with its full ref and its commit, or the zero target.
// Every name of the code under test resolves to the snapshot.
func (c *checkout) resolveLocalTarget(ctx context.Context) (target, error) {
	record, eventTarget := c.Snapshot.Record, getEventTarget(c.Event)
	if c.target.ref == "" {
		if c.target.commit == eventTarget.commit || c.target.commit == c.parsePullRequestHead().SHA && c.target.commit != "" {
			return target{commit: record.Commit}, nil
		}
		if exists, err := c.Snapshot.HasCommit(ctx, c.target.commit); !exists {
			return target{}, err
		}
		return c.target, nil
	}
	snapshotRefs := []string{eventTarget.ref, record.Ref, branchPrefix + c.parsePullRequestHead().Ref}
	candidates := c.target.listCandidates()
	for _, t := range candidates {
		if slices.Contains(snapshotRefs, t.ref) {
			return target{t.ref, record.Commit}, nil
		}
	}
	refs, err := c.Snapshot.LoadRefs(ctx)
	for _, t := range candidates {
		commit := refs[t.ref].Peeled
		if branch, ok := t.getBranch(); ok {
			commit = cmp.Or(commit, refs[originPrefix+branch].Peeled)
		}
		if commit != "" {
			return target{t.ref, string(commit)}, nil
		}
	}
	return target{}, err
}

type pullRequestHead struct {
	Ref string `json:"ref"`
	SHA string `json:"sha"`
}

// parsePullRequestHead returns the zero value unless the event runs a pull request's own code.
func (c *checkout) parsePullRequestHead() pullRequestHead {
	var payload struct {
		PullRequest struct {
			Head pullRequestHead `json:"head"`
		} `json:"pull_request"`
	}
	if c.Inputs.Ref != "" && strings.HasPrefix(c.Event.Ref, pullPrefix) {
		_ = json.Unmarshal(c.Event.Payload, &payload) // a payload without a head adds no name
	}
	return payload.PullRequest.Head
}

// copyHistory creates the repository and fetches t from source, so that the job shares no file with the user or another job.
func (c *checkout) copyHistory(ctx context.Context, source *snapshot.Source, repo gitcmd.Runner, t target) error {
	if err := initRepository(ctx, repo, c.getOriginURL(), t.commit); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.jobSettings, isLineEndingSetting) {
		if err := gitcmd.AppendConfig(getGitPath(repo, "config"), source.CheckoutSettings...); err != nil {
			return err
		}
	}
	refspecs, err := c.getLocalRefspecs(ctx, source, t)
	if err != nil {
		return err
	}
	// The pack stays on this machine, so compressing it would only cost time.
	uploadPack := gitcmd.QuoteShell(c.Tools.Git, "-c", "pack.window=0", "-c", "pack.compression=0",
		"-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true", "upload-pack")
	args := append(getFetchArgs(c.Inputs.FetchDepth), "--quiet", "--keep", "--update-shallow", "--no-write-fetch-head", "--refmap=", "--upload-pack="+uploadPack)
	if source.PartialCloneFilter != "" {
		args = append(args, "--filter="+source.PartialCloneFilter)
	}
	err = repo.WithConfig(rewriteURLs(source.Overlay.GitDir, c.getOriginURL())...).
		WithEnv("GIT_ALLOW_PROTOCOL=file", "GIT_NO_LAZY_FETCH=1", "GIT_REFLOG_ACTION=fetch").
		Run(ctx, slices.Concat(args, []string{"origin"}, refspecs)...)
	if err != nil || source.PartialCloneFilter == "" {
		return err
	}
	return copyAvailableBlobs(ctx, source, repo, t.commit)
}

func isLineEndingSetting(setting gitcmd.Setting) bool {
	return setting.Key == "core.autocrlf" || setting.Key == "core.eol"
}

// getLocalRefspecs presents source as its server would: the branches are origin's, if it has any.
func (c *checkout) getLocalRefspecs(ctx context.Context, source *snapshot.Source, t target) ([]string, error) {
	refspecs, fetchesAllHistory := t.getRefspecs(), c.Inputs.FetchDepth == 0
	if !t.isTag() && !fetchesAllHistory && !c.Inputs.FetchTags {
		return refspecs, nil
	}
	refs, err := source.LoadRefs(ctx)
	if t.isTag() && refs[t.ref].Peeled != gitrepo.Hash(t.commit) {
		refspecs = []string{"+" + t.commit + ":" + t.ref, "^" + t.ref}
	}
	if fetchesAllHistory || c.Inputs.FetchTags {
		refspecs = append(refspecs, allTagsRefspec)
	}
	if !fetchesAllHistory {
		return refspecs, err
	}
	sourcePrefix := branchPrefix
	for name := range refs {
		if strings.HasPrefix(name, originPrefix) {
			sourcePrefix = originPrefix
		}
	}
	refspecs = append(refspecs, "+"+sourcePrefix+"*:"+originPrefix+"*")
	if branch, ok := t.getBranch(); ok {
		refspecs = append(refspecs, "^"+sourcePrefix+branch)
	}
	return refspecs, err
}

// copyAvailableBlobs adds the files of commit that a partial clone has. A fetch cannot skip the missing ones.
func copyAvailableBlobs(ctx context.Context, source *snapshot.Source, repo gitcmd.Runner, commit string) error {
	packPrefix := getGitPath(repo, "objects", "pack", "pack")
	packHash, err := repo.WithStdin(strings.NewReader(commit+"^{tree}\n")).
		WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES="+gitcmd.QuotePath(filepath.Join(source.Overlay.GitDir, "objects"))).
		Output(ctx, "pack-objects", "--quiet", "--revs", "--missing=allow-any", "--window=0", "--compression=0", packPrefix)
	if err != nil {
		return err
	}
	return os.WriteFile(packPrefix+"-"+packHash+".promisor", nil, 0o644)
}

func (c *checkout) writeFiles(ctx context.Context, source *snapshot.Source, repo gitcmd.Runner, t target) error {
	if c.Inputs.LFS {
		if err := c.copyLFSObjects(ctx, source, repo, t.commit); err != nil {
			return err
		}
	}
	err := repo.Run(ctx, slices.Insert(t.getCheckoutArgs(), 1, "--quiet")...)
	if err != nil && source.PartialCloneFilter != "" {
		return fmt.Errorf("%s is a partial clone, and the files that it lacks could not be fetched from the server; "+
			"download them with `git sparse-checkout disable`, or give the step a sparse-checkout input: %w", source.Dir, err)
	}
	return err
}

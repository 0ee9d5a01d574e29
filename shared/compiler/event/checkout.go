package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	zeroCommit   = "0000000000000000000000000000000000000000"
)

// A checkout describes a local directory. Values that it lacks have defaults.
type checkout struct {
	repo *gitrepo.Repository // nil for a plain directory
	gitrepo.Remote
	defaultBranch string
	user          string
	branchTips    map[string]string // caches findBranchTip; copies of the checkout share it

	ref             string // the branch or tag of head
	head            *gitrepo.Commit
	isRefOverridden bool // ref comes from Options.Ref
	// snapshot has the commit of a simulated event, if a job may check it out.
	snapshot stream.Snapshot

	base       *gitrepo.Commit // the merge base of head and Options.Base, if that is set
	baseBranch string          // the base branch of a pull request

	// In a Buildkite job, head is the build's commit.
	build      *buildenv.Build
	pull       buildenv.PullRequest
	checkedOut *gitrepo.Commit // the commit at HEAD
	merge      *gitrepo.Commit // the commit at HEAD, if it is the pull request's merge commit and the event uses it
}

// A CheckoutCache lets calls of [Run] with one context share what Git reported about each directory.
// The zero value is ready. It is not safe for concurrent use.
type CheckoutCache struct {
	readersByDir map[string]func() (*checkout, error)
}

// loadCheckout returns a copy that the caller may modify, even with an error. A nil cache reads dir again.
func (cache *CheckoutCache) loadCheckout(ctx context.Context, dir string) (*checkout, error) {
	if cache == nil {
		return readCheckout(ctx, dir)
	}
	if cache.readersByDir == nil {
		cache.readersByDir = map[string]func() (*checkout, error){}
	}
	if cache.readersByDir[dir] == nil {
		cache.readersByDir[dir] = sync.OnceValues(func() (*checkout, error) { return readCheckout(ctx, dir) })
	}
	c, err := cache.readersByDir[dir]()
	return new(*c), err
}

// readCheckout returns what it could read, even with an error.
func readCheckout(ctx context.Context, dir string) (c *checkout, err error) {
	c = &checkout{ServerURL: gitrepo.GitHubURL, Owner: "local", Name: filepath.Base(dir), branchTips: map[string]string{}}
	c.repo, err = gitrepo.Open(ctx, dir, nil)
	if err != nil {
		return c, err
	}
	return c, c.readRepository()
}

func openCheckout(ctx context.Context, dir string, opts Options) (*checkout, error) {
	c, err := opts.Checkouts.loadCheckout(ctx, dir)
	// Analysis concerns only the workflows, so it tolerates an unreadable repository.
	if err != nil && !errors.Is(err, gitrepo.ErrNoRepository) && !opts.Lenient {
		c.close()
		return nil, fmt.Errorf("deriving the event: %w; a snapshot in --event-path needs no repository", err)
	}
	if err := c.applyOptions(opts); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// applyOptions overrides what was read with the build's values and the flags.
func (c *checkout) applyOptions(opts Options) error {
	if opts.Build != nil {
		if err := c.applyBuild(opts.Build, opts.Merge); err != nil {
			return err
		}
	}
	c.applyDefaults()
	return cmp.Or(c.applyRef(opts), c.resolveBase(opts.Base))
}

func (c *checkout) close() {
	if c != nil && c.repo != nil {
		c.repo.Close()
	}
}

func (c *checkout) readRepository() (err error) {
	if origin, ok := c.repo.FindOrigin(); ok {
		c.Remote = origin
	}
	c.user, c.defaultBranch = c.repo.GetUserName(), c.repo.FindDefaultBranch()
	c.ref, c.head, err = c.repo.ReadHead()
	if err != nil || c.ref != "" || c.head == nil {
		c.defaultBranch = cmp.Or(c.defaultBranch, shortenRef(c.ref))
		return err
	}
	if tag, err := c.repo.FindTagAt(c.head); err != nil || tag != "" {
		c.ref = tagPrefix + tag
		return err
	}
	// A commit that is not a branch's tip must not be treated as the default branch, which may deploy.
	branch, err := c.repo.FindBranchAt(c.head)
	c.ref = branchPrefix + cmp.Or(branch, "detached")
	return err
}

// applyDefaults sets the values that the directory did not provide.
func (c *checkout) applyDefaults() {
	c.defaultBranch = cmp.Or(c.defaultBranch, "main")
	c.baseBranch = cmp.Or(c.baseBranch, c.defaultBranch)
	c.ref = cmp.Or(c.ref, branchPrefix+c.defaultBranch)
	if c.head == nil {
		signature := gitrepo.Signature{Name: cmp.Or(c.user, "local"), When: time.Unix(0, 0).UTC()}
		c.head = &gitrepo.Commit{Author: signature, Committer: signature}
	}
	c.user = cmp.Or(c.user, c.head.Author.Name, "local")
}

// applyRef applies Options.Ref. A short name is a branch, unless only a tag has it or the event is a release.
func (c *checkout) applyRef(opts Options) error {
	name := opts.Ref
	switch {
	case name == "":
		return nil
	case strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix):
		c.ref = name
	case opts.Name == "release" || c.repo != nil && c.repo.HasRef(tagPrefix+name) && !c.repo.HasRef(branchPrefix+name):
		c.ref = tagPrefix + name
	default:
		c.ref = branchPrefix + name
	}
	c.isRefOverridden = true
	if strings.HasPrefix(shortenRef(c.ref), "refs/") || !gitrepo.IsValidRef(c.ref) {
		return newUsageError("--ref %q is not a branch or tag: write NAME, refs/heads/NAME or refs/tags/NAME", name)
	}
	return nil
}

func (c *checkout) resolveBase(base string) error {
	if base == "" {
		return nil
	}
	if c.repo == nil || c.head.Hash.IsZero() {
		return newUsageError("--base needs a Git repository with a commit, and %s is not one", c.Name)
	}
	tip, branch, err := c.repo.ResolveRevision(base)
	if unknown, ok := errors.AsType[*gitrepo.UnknownRevisionError](err); ok {
		return newUsageError("--base %v", unknown)
	}
	if err == nil {
		c.base, err = c.repo.FindMergeBase(c.head, tip)
	}
	if err != nil {
		return fmt.Errorf("--base %s: %w", base, err)
	}
	c.baseBranch = cmp.Or(branch, c.baseBranch)
	return nil
}

// findBranchTip returns the ID of the commit at the tip of branch, or "" if that is unknown.
func (c *checkout) findBranchTip(branch string) string {
	commitID, isCached := c.branchTips[branch]
	if isCached || c.repo == nil {
		return commitID
	}
	if tip, _, err := c.repo.ResolveRevision(branch); err == nil {
		commitID = tip.Hash.String()
	}
	c.branchTips[branch] = commitID
	return commitID
}

// shortenRef returns a ref without refs/heads/ or refs/tags/.
func shortenRef(ref string) string {
	if tag, ok := strings.CutPrefix(ref, tagPrefix); ok {
		return tag
	}
	return strings.TrimPrefix(ref, branchPrefix)
}

// Package checkout implements actions/checkout with installed Git, so
// that managed credentials never enter the job.
//
// [Run] fills the workspace from the run's snapshot, a mirror or the server. The same inputs give
// the same repository as the stock action, except that an existing Git directory is never reused.
//
// Git 2.32 or later is required. It runs without the machine's, the user's or the
// job's configuration, apart from the job's settings for line endings and paths.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// Request is one checkout step.
type Request struct {
	Inputs    checkoutspec.Inputs
	Event     Event
	Workspace string // absolute
	TempDir   string // the job's, on the workspace's file system; persisted credentials are stored there
	Home      string // the job's, if its `git config --global core.autocrlf` and similar settings apply
	// StagingDir, if set, is a private directory on the workspace's file system. Git works
	// there, where no running step can change its configuration, and the result is moved.
	StagingDir string

	// Log receives Git's output, which contains repository text and must not be parsed for workflow commands.
	Log  io.Writer
	Mask func(secret string)

	Tools Tools
	// Env is gha's own environment, never the job's. It has the proxy, the certificates and the variables of Helper.
	Env []string

	Snapshot         *snapshot.Snapshot // of the event's repository, in a local run
	CredentialHelper []string           // a Git credential helper for the event's server, by absolute path; used when there is no token
	Mirror           string             // a directory of bare OWNER/NAME.git repositories that replaces github.com
	Offline          bool
	AllowSSHKey      bool
}

// Event is the event that started the run.
type Event struct {
	Name       string
	Repository string // OWNER/NAME
	Ref, SHA   string
	ServerURL  string // empty means https://github.com
	Payload    []byte // JSON; parsed only for pull requests and workflow_run
}

// Outputs are the action's outputs.
type Outputs struct{ Ref, Commit string }

// checkout is the state of one call of [Run].
type checkout struct {
	Request
	server      *url.URL
	target      target
	group       *process.Group
	git         gitcmd.Runner // has no credentials and no transports
	jobSettings []gitcmd.Setting
	auth        auth

	scratchDir   string
	relativePath string // of the destination, from the workspace
	// buildDir is the real path under which Git works: the workspace, or a staging directory that is moved into it.
	buildDir      string
	realWorkspace string
}

// Run checks out a repository. cleanup, which is never nil, is the action's
// post step: it removes the credentials that were persisted for the job.
func Run(ctx context.Context, request Request) (outputs Outputs, cleanup func() error, err error) {
	c := &checkout{Request: request, group: process.NewGroup()}
	outputs, err = c.run(ctx)
	err = errors.Join(err, c.group.Close(), os.RemoveAll(c.scratchDir))
	if c.buildDir != c.realWorkspace {
		err = errors.Join(err, os.RemoveAll(c.buildDir))
	}
	if err != nil || !request.Inputs.PersistCredentials {
		err = errors.Join(err, c.auth.removeFiles())
	}
	return outputs, c.auth.removeFiles, err
}

func (c *checkout) run(ctx context.Context) (outputs Outputs, err error) {
	if err := c.validateRequest(); err != nil {
		return outputs, err
	}
	if c.scratchDir, err = os.MkdirTemp(c.TempDir, "checkout-"); err != nil {
		return outputs, err
	}
	if err := errors.Join(c.setUpGit(ctx), c.setUpAuth()); err != nil {
		return outputs, err
	}
	keepsUntracked, err := c.prepareDestination(ctx)
	if err != nil {
		return outputs, err
	}
	repo := c.git.WithDir(filepath.Join(c.buildDir, c.relativePath))
	commit, err := c.populateRepository(ctx, repo)
	if err == nil && keepsUntracked {
		err = c.removePreviousCheckout(ctx)
	}
	if err == nil && c.buildDir != c.realWorkspace {
		err = moveIntoWorkspace(repo.Dir(), c.Workspace, c.relativePath)
	}
	if err != nil {
		return outputs, fmt.Errorf("check out %s: %w", c.Inputs.Repository, err)
	}
	return Outputs{c.target.ref, commit}, nil
}

// validateRequest applies the defaults and rejects an invalid request, before any file is changed.
func (c *checkout) validateRequest() (err error) {
	if c.Log == nil {
		c.Log = io.Discard
	}
	if c.Mask == nil {
		c.Mask = func(string) {}
	}
	for _, inputErr := range c.Inputs.Validate(c.AllowSSHKey) {
		err = errors.Join(err, inputErr)
	}
	if err != nil {
		return err
	}
	c.Event.ServerURL = cmp.Or(c.Event.ServerURL, "https://"+githubHost)
	if c.server, err = checkoutspec.ParseServerURL(cmp.Or(c.Inputs.ServerURL, c.Event.ServerURL)); err != nil {
		return fmt.Errorf("server URL: %w", err)
	}
	c.Inputs.Repository = cmp.Or(c.Inputs.Repository, c.Event.Repository)
	c.target = newTarget(c.Inputs, c.Event)
	if err := denyForkCode(c.Inputs, c.Event, c.target); err != nil {
		return err
	}
	return c.Tools.checkInstalled(c.Inputs)
}

func (c *checkout) populateRepository(ctx context.Context, repo gitcmd.Runner) (commit string, err error) {
	if c.Snapshot != nil && c.isEventRepository() {
		commit, err = c.checkOutLocal(ctx, repo)
	}
	if commit == "" && err == nil {
		commit, err = c.checkOutRemote(ctx, repo)
	}
	if err != nil {
		return "", err
	}
	return commit, c.configureForLaterSteps(ctx, repo)
}

func (c *checkout) isEventServer() bool {
	server, err := checkoutspec.ParseServerURL(c.Event.ServerURL)
	return err == nil && server.Host == c.server.Host
}

func (c *checkout) isEventRepository() bool {
	return c.isEventServer() && strings.EqualFold(c.Inputs.Repository, c.Event.Repository)
}

// getOriginURL returns the repository's URL, which never contains credentials.
func (c *checkout) getOriginURL() string {
	if c.Inputs.SSHKey != "" {
		return c.getSSHPrefix() + c.Inputs.Repository + ".git"
	}
	return c.server.JoinPath(c.Inputs.Repository).String()
}

func (c *checkout) getSSHPrefix() string {
	return cmp.Or(c.Inputs.SSHUser, "git") + "@" + c.server.Hostname() + ":"
}

// configureForLaterSteps writes the settings that later steps' Git commands rely on.
func (c *checkout) configureForLaterSteps(ctx context.Context, repo gitcmd.Runner) error {
	if c.Inputs.LFS {
		// This comes after all fetches, because it installs hooks and filters that search PATH.
		if err := c.newUnconfiguredGit().WithDir(repo.Dir()).WithProgram(c.Tools.LFS).Run(ctx, "install", "--local"); err != nil {
			return err
		}
	}
	if c.Inputs.Submodules != checkoutspec.NoSubmodules {
		if err := c.configureSubmodules(ctx, repo); err != nil {
			return err
		}
	}
	return gitcmd.AppendConfig(getGitPath(repo, "config"), c.getPersistedSettings(getGitPath(repo))...)
}

package checkout

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

const githubHost = "github.com"

// ErrOffline means that a checkout needed the network.
var ErrOffline = errors.New("not available offline: the commit is in neither the local repository nor a mirror")

//go:embed git-remote-mirror.sh
var mirrorHelper []byte

func (c *checkout) usesMirror() bool { return c.Mirror != "" && c.server.Host == githubHost }

// enableNetwork gives Git its transports and credentials. Only commands that fetch get them.
func (c *checkout) enableNetwork(git gitcmd.Runner) (gitcmd.Runner, error) {
	if c.Offline && !c.usesMirror() {
		return git, ErrOffline
	}
	protocols := []string{"none"}
	if !c.Offline {
		protocols = append(protocols, "https")
		git = git.WithConfig(c.getCredentialSettings()...)
	}
	if c.Mirror != "" {
		protocols = append(protocols, "mirror")
		var err error
		if git, err = c.enableMirror(git); err != nil {
			return git, err
		}
	}
	switch {
	case c.usesMirror():
	case c.auth.sshCommand == "":
		git = git.WithConfig(c.rewriteSSHToHTTPS()...)
	default:
		// The longest prefix wins, so SSH leads to the key's own server or nowhere.
		protocols = append(protocols, "ssh")
		git = git.WithEnv("GIT_SSH_COMMAND=" + c.auth.sshCommand).WithConfig(rewriteURLs("refused::", "")...)
		for _, prefix := range []string{"https://", c.getSSHPrefix(), "ssh://" + strings.TrimSuffix(c.getSSHPrefix(), ":") + "/"} {
			git = git.WithConfig(rewriteURLs(prefix, prefix)...)
		}
	}
	return c.withLFSFilters(git).WithEnv("GIT_ALLOW_PROTOCOL=" + strings.Join(protocols, ":")), nil
}

func rewriteURLs(replacement string, prefixes ...string) (settings []gitcmd.Setting) {
	for _, prefix := range prefixes {
		settings = append(settings, gitcmd.NewSetting("url."+replacement+".insteadOf", prefix))
	}
	return settings
}

// rewriteSSHToHTTPS lets submodules that name the server by SSH work without a key.
func (c *checkout) rewriteSSHToHTTPS() []gitcmd.Setting {
	return rewriteURLs(c.server.String()+"/", "git@"+c.server.Hostname()+":")
}

func (c *checkout) enableMirror(git gitcmd.Runner) (gitcmd.Runner, error) {
	dir, err := filepath.Abs(c.Mirror)
	if err != nil {
		return git, err
	}
	helper := filepath.Join(c.scratchDir, "git-remote-mirror")
	if err := os.WriteFile(helper, mirrorHelper, 0o700); err != nil {
		return git, err
	}
	git = git.WithEnv("GHA_MIRROR="+dir, "PATH="+joinPathList(c.scratchDir, filepath.Dir(c.Tools.Git), c.Tools.Path))
	git = git.WithConfig(rewriteURLs("mirror::", "https://"+githubHost+"/", "git@"+githubHost+":")...)
	if !c.usesMirror() {
		return git, nil
	}
	git = git.WithConfig(rewriteURLs("mirror::", c.getSSHPrefix())...)
	if c.Inputs.LFS {
		path, err := gitcmd.FindMirror(dir, c.Inputs.Repository) // the fetch reports one that is missing
		if err != nil {
			return git, err
		}
		git = git.WithConfig(setLFSDirectory(path))
	}
	return git, nil
}

// retryFetch makes three attempts at a network command, as the stock action does.
func (c *checkout) retryFetch(ctx context.Context, fetch func() error) error {
	if c.usesMirror() {
		return fetch()
	}
	return retry.Do(ctx, retry.Policy{MaxAttempts: 3, InitialDelay: 250 * time.Millisecond, Multiplier: 8, IsRetryable: func(err error) bool {
		_, isExitError := errors.AsType[*gitcmd.ExitError](err)
		return isExitError
	}}, fetch)
}

package gitfetch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// FetchPrivate downloads ref with installed Git and the credential helpers that environ configures.
// It works in dir, which must be empty. Every failure of `git fetch` is [ErrNotFound], so that a
// denial reveals nothing about the repository.
func FetchPrivate(ctx context.Context, environ []string, repository, ref, dir string) (pack *Pack, err error) {
	if err := CheckNames(repository, ref); err != nil {
		return nil, err
	}
	url := formatURL(repository)
	git, err := newPrivateRunner(environ, url, dir)
	if err != nil {
		return nil, err
	}
	// Without a process group, Git's HTTPS helper would outlive a cancellation while the server stalls.
	group := process.NewGroup()
	commit, err := fetchRef(ctx, git.WithGroup(group), url, ref)
	if err := errors.Join(err, group.Close()); err != nil {
		return nil, err
	}
	cmd := git.WithStdin(strings.NewReader(commit+"\n")).Command(ctx, "pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
	err = readOutput(cmd, func(stdout io.Reader) (err error) {
		pack, err = readPack(struct{ io.Reader }{stdout}, dir, commit) // hides Seek, which fails on a pipe
		return err
	})
	return pack, err
}

// fetchRef initializes the repository, fetches ref into it and returns the commit.
func fetchRef(ctx context.Context, git gitcmd.Runner, url, ref string) (commit string, err error) {
	if err := git.Run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	effectiveURL, err := git.Output(ctx, "ls-remote", "--get-url", "--", url)
	if err != nil {
		return "", err
	}
	if effectiveURL != url {
		// The message omits effectiveURL, which often contains a token.
		return "", newRefusedError("Git's configuration rewrites %s; remove the url.<base>.insteadOf rule", url)
	}
	err = git.Run(ctx, "fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--refmap=", "--", url, ref)
	if err == nil {
		commit, err = git.Output(ctx, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	}
	if _, ok := errors.AsType[*gitcmd.ExitError](err); ok {
		return "", ErrNotFound
	}
	return commit, err
}

// newPrivateRunner returns a runner for a new repository in dir that can reach only url.
func newPrivateRunner(environ []string, url, dir string) (gitcmd.Runner, error) {
	homeEnv, err := hideNetrc(environ, filepath.Join(dir, "home"))
	if err != nil {
		return gitcmd.Runner{}, err
	}
	gitDir := filepath.Join(dir, "repository.git")
	git := gitcmd.New(gitcmd.UserConfig, environ).
		WithDir(gitDir).
		WithEnv("GIT_DIR="+gitDir, "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOW_PROTOCOL=https").
		WithEnv("GIT_ASKPASS=", "SSH_ASKPASS=", "GCM_INTERACTIVE=never"). // an empty GIT_ASKPASS also disables core.askPass
		WithEnv(homeEnv...).
		WithConfig(buildPrivateSettings(environ, url)...).
		WithLog(io.Discard) // Git's messages can contain a rewritten URL
	return git, os.Mkdir(gitDir, 0o700)
}

// hideNetrc returns the variables that stop Git from reading ~/.netrc, for which Git has no setting. HOME becomes
// newHome, a directory of links to every other entry of the real one, so that configuration and helpers still work.
func hideNetrc(environ []string, newHome string) ([]string, error) {
	env := []string{"NETRC=" + os.DevNull} // recent versions of libcurl read this first
	home := cmp.Or(process.Getenv(environ, "HOME"), process.Getenv(environ, "USERPROFILE"))
	entries, _ := os.ReadDir(home) // without a home there is no .netrc
	isNetrc := func(entry fs.DirEntry) bool {
		return strings.EqualFold(entry.Name(), ".netrc") || strings.EqualFold(entry.Name(), "_netrc")
	}
	if home != "" && !slices.ContainsFunc(entries, isNetrc) {
		return env, nil
	}
	if err := os.Mkdir(newHome, 0o700); err != nil {
		return nil, err
	}
	for _, entry := range slices.DeleteFunc(entries, isNetrc) {
		if err := os.Symlink(filepath.Join(home, entry.Name()), filepath.Join(newHome, entry.Name())); err != nil {
			return nil, err
		}
	}
	return append(env, "HOME="+newHome), nil
}

// buildPrivateSettings repeats each HTTP setting for the exact url, so that no inherited setting is more specific.
func buildPrivateSettings(environ []string, url string) []gitcmd.Setting {
	settings := []gitcmd.Setting{
		gitcmd.NewSetting("core.hooksPath", os.DevNull), // recent versions of Git run reference-transaction even for init
		gitcmd.NewSetting("core.askPass", ""),
		gitcmd.NewSetting("core.fsmonitor", "false"),
		gitcmd.NewSetting("protocol.allow", "never"),
		gitcmd.NewSetting("protocol.https.allow", "always"),
		gitcmd.NewSetting("fetch.fsckObjects", "true"),
		gitcmd.NewSetting("transfer.fsckObjects", "true"),
		gitcmd.NewSetting("fetch.fsck.skipList", os.DevNull),
		gitcmd.NewSetting("fetch.bundleURI", ""),
		gitcmd.NewSetting("fetch.uriProtocols", ""),
		gitcmd.NewSetting("transfer.bundleURI", "false"),
		gitcmd.NewSetting("gc.auto", "0"),
		gitcmd.NewSetting("maintenance.auto", "false"),
	}
	httpSettings := []gitcmd.Setting{
		gitcmd.NewSetting("extraHeader", ""),
		gitcmd.NewSetting("cookieFile", ""),
		gitcmd.NewSetting("saveCookies", "false"),
		gitcmd.NewSetting("emptyAuth", "false"),
		gitcmd.NewSetting("followRedirects", "false"),
		gitcmd.NewSetting("sslVerify", "true"),
	}
	if path := process.Getenv(environ, "SSL_CERT_FILE"); path != "" { // not every build of Git reads the variable
		path, _ = filepath.Abs(path)
		httpSettings = append(httpSettings, gitcmd.NewSetting("sslCAInfo", path))
	}
	for _, setting := range httpSettings {
		settings = append(settings, gitcmd.NewSetting("http."+setting.Key, setting.Value), gitcmd.NewSetting("http."+url+"."+setting.Key, setting.Value))
	}
	return settings
}

package checkout

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// Tools are the programs that checkout runs, by absolute path. A missing
// one is empty, and is an error only for a step that needs it.
type Tools struct {
	Git, LFS, SSH string
	Path          string // the PATH in which Git finds other programs, such as sh
}

// FindTools searches gha's own PATH. Call it before any step runs, so that
// no program that a job installs receives credentials.
func FindTools(pathList string) Tools {
	findProgram := func(name string) string {
		path, _ := process.LookPath(name, pathList)
		return path
	}
	// A relative entry would name a directory of the checked-out repository.
	dirs := slices.DeleteFunc(filepath.SplitList(pathList), func(dir string) bool { return !filepath.IsAbs(dir) })
	return Tools{findProgram("git"), findProgram("git-lfs"), findProgram("ssh"), joinPathList(dirs...)}
}

func joinPathList(dirs ...string) string { return strings.Join(dirs, string(filepath.ListSeparator)) }

func (t Tools) checkInstalled(inputs checkoutspec.Inputs) error {
	switch {
	case t.Git == "":
		return errors.New("checkout needs Git, which is not on PATH")
	case inputs.LFS && t.LFS == "":
		return &checkoutspec.InputError{Input: "lfs", Err: errors.New("git-lfs is not on PATH")}
	case inputs.SSHKey != "" && t.SSH == "":
		return &checkoutspec.InputError{Input: "ssh-key", Err: errors.New("ssh is not on PATH")}
	}
	return nil
}

func (c *checkout) newUnconfiguredGit() gitcmd.Runner {
	return gitcmd.New(gitcmd.Isolated, c.Env).WithProgram(c.Tools.Git).WithGroup(c.group).WithLog(c.Log).WithDir(c.scratchDir).WithEnv(
		"PATH="+joinPathList(filepath.Dir(c.Tools.Git), c.Tools.Path),
		"HOME="+c.scratchDir, "USERPROFILE="+c.scratchDir, "XDG_CONFIG_HOME="+c.scratchDir,
		"GIT_LFS_SKIP_SMUDGE=1", "GIT_LITERAL_PATHSPECS=1",
	)
}

func (c *checkout) setUpGit(ctx context.Context) (err error) {
	c.git = c.newUnconfiguredGit().WithConfig(
		gitcmd.NewSetting("core.hooksPath", os.DevNull),
		gitcmd.NewSetting("core.fsmonitor", ""),
		gitcmd.NewSetting("maintenance.auto", "false"),
		gitcmd.NewSetting("advice.detachedHead", "false"),
	)
	c.jobSettings, err = c.readJobSettings(ctx)
	c.git = c.git.WithConfig(c.jobSettings...)
	return err
}

// readJobSettings returns the global settings that workflows set in order to affect checkout.
func (c *checkout) readJobSettings(ctx context.Context) ([]gitcmd.Setting, error) {
	path := filepath.Join(c.Home, ".gitconfig")
	if info, err := os.Lstat(path); c.Home == "" || err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	output, err := c.git.Query(ctx, "config", "--file", path, "-z", "--get-regexp", `^core\.(autocrlf|eol|longpaths|symlinks)$`)
	return gitcmd.ParseSettings(output), err
}

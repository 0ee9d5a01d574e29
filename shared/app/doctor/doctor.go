// Package doctor checks which kinds of job a machine can run.
//
// [RunChecks] calls the installed tools, and starts a container from each runner
// image. It never pulls or downloads.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/nodejs"
	"github.com/gha-project/gha/shared/model/config"
)

// A Level is the feature that requires a check to pass. Each level requires those before it.
type Level int

// The levels.
const (
	Jobs Level = iota
	Containers
	Isolation
	Optional
)

// A Result is the result of one check.
type Result struct {
	Level           Level
	Subject, Detail string
	Fix             string // empty if the check passed
}

type checker struct{ results []Result }

// addResult records a check that passed with detail or, if err is not nil, failed and needs fix.
func (c *checker) addResult(level Level, subject, detail string, err error, fix string) {
	if err != nil {
		c.results = append(c.results, Result{level, subject, err.Error(), fix})
	} else {
		c.results = append(c.results, Result{level, subject, detail, ""})
	}
}

// checkCondition returns nil if condition is true, and otherwise the formatted error.
func checkCondition(condition bool, format string, args ...any) error {
	if condition {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// RunChecks checks this machine under a configuration.
func RunChecks(ctx context.Context, settings *config.Config) []Result {
	c := &checker{}
	version, err := findGitVersion(ctx)
	c.addResult(Jobs, "git", version, err, "install Git 2.32 or later")
	path, err := exec.LookPath("bash")
	c.addResult(Optional, "bash", path, err, "install Bash: without it, steps run in sh")
	path, err = findNode(ctx, settings)
	c.addResult(Optional, "node", path, err, "install Node.js 24, or let the first JavaScript action download it")
	c.checkContainers(ctx, settings)
	return c.results
}

func findNode(ctx context.Context, settings *config.Config) (string, error) {
	isOtherVersion := false
	path, err := nodejs.NewFinder(nodejs.Options{
		Path: settings.Node.Path, Version: settings.Node.Version, SHA256: settings.Node.SHA256, CacheDir: settings.Sources.CacheDir,
		Offline: true, Warn: func(string) { isOtherVersion = true },
	}).Find(ctx, "node24")
	if isOtherVersion || errors.Is(err, nodejs.ErrUnavailable) { // no download was attempted
		return "", errors.New("no Node.js 24 is on PATH or in the cache")
	}
	return path, err
}

func findGitVersion(ctx context.Context) (string, error) {
	out, err := gitcmd.New(gitcmd.UserConfig, os.Environ()).Output(ctx, "--version")
	if err != nil {
		return "", err
	}
	return parseGitVersion(out)
}

// parseGitVersion returns the version in the output of `git --version`, and an error if it is not supported.
func parseGitVersion(output string) (string, error) {
	version := strings.TrimSpace(strings.TrimPrefix(output, "git version "))
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return "", fmt.Errorf("git --version printed %q, expected a version number", version)
	}
	return version, checkCondition(major > 2 || major == 2 && minor >= 32, "%s is too old", version)
}

package checkout

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

func getRecursionArgs(submodules checkoutspec.Submodules) []string {
	if submodules == checkoutspec.AllSubmodules {
		return []string{"--recursive"}
	}
	return nil
}

// hasGitmodules also looks in the index, where Git reads the file if a sparse checkout has left it out.
func hasGitmodules(ctx context.Context, repo gitcmd.Runner) (bool, error) {
	if textfile.Exists(filepath.Join(repo.Dir(), ".gitmodules")) {
		return true, nil
	}
	listed, err := repo.Output(ctx, "ls-files", "--", ".gitmodules")
	return listed != "", err
}

// fetchGitmodules fetches the file into a partial clone while there are credentials, as `git submodule` needs it.
func fetchGitmodules(ctx context.Context, repo gitcmd.Runner) error {
	exists, err := hasGitmodules(ctx, repo)
	if exists {
		_, err = repo.Output(ctx, "cat-file", "-s", ":.gitmodules")
	}
	return err
}

// fetchSubmodules fetches the submodules at paths, or all of them.
func (c *checkout) fetchSubmodules(ctx context.Context, repo gitcmd.Runner, submodules checkoutspec.Submodules, paths ...string) error {
	if submodules == checkoutspec.NoSubmodules {
		return nil
	}
	if exists, err := hasGitmodules(ctx, repo); !exists {
		return err
	}
	online, err := c.enableNetwork(repo)
	if err != nil {
		return fmt.Errorf("submodules: %w", err)
	}
	if c.Inputs.LFS && c.Mirror != "" {
		fmt.Fprintln(c.Log, "With a mirror, LFS files in submodules are left as pointers")
		online = online.WithEnv("GIT_LFS_SKIP_SMUDGE=1")
	}
	return online.Run(ctx, slices.Concat(
		[]string{"submodule", "update", "--init", "--force"}, getDepthArgs(c.Inputs.FetchDepth), getRecursionArgs(submodules), []string{"--"}, paths)...)
}

// configureSubmodules gives each submodule the settings of its parent.
func (c *checkout) configureSubmodules(ctx context.Context, repo gitcmd.Runner) error {
	if exists, err := hasGitmodules(ctx, repo); !exists {
		return err
	}
	output, err := repo.Output(ctx, slices.Concat(
		[]string{"submodule", "foreach", "--quiet"}, getRecursionArgs(c.Inputs.Submodules),
		[]string{`git rev-parse --absolute-git-dir && printf '\0'`})...)
	if err != nil {
		return err
	}
	for _, gitDir := range gitcmd.SplitNUL(output) {
		gitDir = strings.TrimSuffix(gitDir, "\n")
		settings := append(c.getPersistedSettings(gitDir), disableGC)
		if c.Inputs.PersistCredentials && c.Inputs.SSHKey == "" {
			settings = append(settings, c.rewriteSSHToHTTPS()...)
		}
		if err := gitcmd.AppendConfig(filepath.Join(gitDir, "config"), settings...); err != nil {
			return err
		}
	}
	return nil
}

// getNestedSubmodules returns the setting for the submodules of a submodule.
func getNestedSubmodules(submodules checkoutspec.Submodules) checkoutspec.Submodules {
	if submodules == checkoutspec.AllSubmodules {
		return submodules
	}
	return checkoutspec.NoSubmodules
}

// copySubmodules checks out the submodules whose commits source has, and fetches the others.
func (c *checkout) copySubmodules(ctx context.Context, source *snapshot.Source, repo gitcmd.Runner, submodules checkoutspec.Submodules) error {
	if submodules == checkoutspec.NoSubmodules {
		return nil
	}
	entries, err := listSubmodules(ctx, repo)
	if err != nil || len(entries) == 0 {
		return err
	}
	var missingPaths []string
	for _, entry := range entries {
		submodule, err := source.FindSubmodule(ctx, entry)
		if submodule != nil {
			err = c.copySubmodule(ctx, submodule, repo, entry, getNestedSubmodules(submodules))
		} else {
			missingPaths = append(missingPaths, entry.Path)
		}
		if err != nil {
			return fmt.Errorf("submodule %s: %w", entry.Path, err)
		}
	}
	// These set each submodule's origin from .gitmodules, and give it the layout of a fetched one.
	err = runCommands(ctx, repo, []string{"submodule", "--quiet", "init"},
		append([]string{"submodule", "--quiet", "sync"}, getRecursionArgs(submodules)...), []string{"submodule", "--quiet", "absorbgitdirs"})
	if err != nil || missingPaths == nil {
		return err
	}
	return c.fetchSubmodules(ctx, repo, submodules, missingPaths...)
}

func (c *checkout) copySubmodule(ctx context.Context, source *snapshot.Source, parent gitcmd.Runner, entry gitrepo.Entry, nested checkoutspec.Submodules) error {
	relativePath, err := resolveDestination(parent.Dir(), entry.Path)
	if err != nil {
		return err
	}
	repo, t := parent.WithDir(filepath.Join(parent.Dir(), relativePath)), target{commit: string(entry.Hash)}
	if err := c.copyHistory(ctx, source, repo, t); err != nil {
		return err
	}
	if err := c.writeFiles(ctx, source, c.withLocalLFS(repo), t); err != nil {
		return err
	}
	return c.copySubmodules(ctx, source, repo, nested)
}

// listSubmodules omits those outside a sparse checkout.
func listSubmodules(ctx context.Context, repo gitcmd.Runner) (entries []gitrepo.Entry, err error) {
	output, err := repo.Output(ctx, "ls-files", "-z", "--stage")
	for _, record := range gitcmd.SplitNUL(output) {
		if entry := gitrepo.ParseIndexEntry(record); entry.Mode == gitrepo.ModeSubmodule && textfile.Exists(filepath.Join(repo.Dir(), entry.Path)) {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

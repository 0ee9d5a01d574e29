package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

var disableGC = gitcmd.Setting{Key: "gc.auto", Value: "0"}

func getGitPath(repo gitcmd.Runner, names ...string) string {
	return filepath.Join(repo.Dir(), ".git", filepath.Join(names...))
}

// initRepository creates an empty repository with the object format of sampleCommit.
func initRepository(ctx context.Context, repo gitcmd.Runner, originURL, sampleCommit string) error {
	args := []string{"init", "--quiet"}
	if len(sampleCommit) == 2*sha256.Size {
		args = append(args, "--object-format=sha256")
	}
	if err := repo.Run(ctx, args...); err != nil {
		return err
	}
	return gitcmd.AppendConfig(getGitPath(repo, "config"),
		gitcmd.NewSetting("remote.origin.url", originURL), gitcmd.NewSetting("remote.origin.fetch", allBranchesRefspec), disableGC)
}

func runCommands(ctx context.Context, repo gitcmd.Runner, commands ...[]string) error {
	for _, args := range commands {
		if err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// getDepthArgs returns nil for a depth of zero, which means all history.
func getDepthArgs(depth int) []string {
	if depth == 0 {
		return nil
	}
	return []string{"--depth=" + strconv.Itoa(depth)}
}

func getFetchArgs(depth int) []string {
	return append([]string{"fetch", "--no-tags", "--no-recurse-submodules"}, getDepthArgs(depth)...)
}

// configureSparseCheckout applies the sparse-checkout input, if any.
func configureSparseCheckout(ctx context.Context, repo gitcmd.Runner, inputs checkoutspec.Inputs) error {
	if len(inputs.SparsePatterns) == 0 {
		return nil
	}
	if inputs.SparseCone {
		return runCommands(ctx, repo, []string{"sparse-checkout", "init", "--cone"}, append([]string{"sparse-checkout", "set", "--"}, inputs.SparsePatterns...))
	}
	return errors.Join(
		gitcmd.AppendConfig(getGitPath(repo, "config"), gitcmd.NewSetting("core.sparseCheckout", "true")),
		os.MkdirAll(getGitPath(repo, "info"), 0o777),
		os.WriteFile(getGitPath(repo, "info", "sparse-checkout"), []byte("\n"+strings.Join(inputs.SparsePatterns, "\n")+"\n"), 0o666),
	)
}

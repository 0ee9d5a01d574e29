// Package parsecmd is the command line of the parse stage.
package parsecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Stage finds and parses workflows.
type Stage struct {
	Paths     []string `arg:"" optional:"" name:"path" sep:"none" help:"Workflow files or repository directories. The default is the workflow that Buildkite selected, or else the current repository."`
	Committed bool     `group:"Sources" help:"Use only what HEAD contains, workflows and local actions included, and ignore uncommitted changes."`
	// Listed are the workflows in the plugin's configuration, which apply if Paths is empty.
	Listed []string `kong:"-"`
}

// ErrNoneListed is returned if the build's commit has none of [Stage.Listed].
var ErrNoneListed = errors.New("the build's commit has none of the listed workflows")

// Apply implements [cli.Stage].
func (f *Stage) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	targets, err := f.FindTargets(ctx, env, s)
	if err != nil {
		return err
	}
	parse.Run(s, targets)
	return nil
}

// FindTargets returns the workflow files to parse. In a pull request's build it
// first checks out the merge commit, if that is configured.
func (f *Stage) FindTargets(ctx context.Context, env *cli.Env, s *stream.Stream) ([]parse.Target, error) {
	b, err := buildenv.FromEnv()
	if err == nil && b != nil {
		err = checkOutMerge(ctx, env, b)
	}
	paths := f.Paths
	switch {
	case err != nil || b == nil || len(paths) > 0:
	case len(f.Listed) > 0:
		paths, err = resolveListedPaths(ctx, env, b, f.Listed)
	case b.Selected.Path != "":
		paths, err = resolveSelectedPath(ctx, b)
	}
	if err != nil {
		return nil, err
	}
	if !f.Committed {
		return parse.FindTargets(env.Dir, paths), nil
	}
	targets, err := parse.FindCommitted(ctx, s, env.GetSnapshotStore(), paths)
	if errors.Is(err, snapshot.ErrNoHead) {
		return nil, cli.NewUsageError(fmt.Errorf("--committed: %w", err))
	}
	return targets, err
}

// checkOutMerge must run before parsing, because workflows and local actions come from the merge commit.
func checkOutMerge(ctx context.Context, env *cli.Env, b *buildenv.Build) error {
	if env.Config.Event.PullRequestCommit != config.MergeCommit || !b.HasMerge() {
		return nil
	}
	if env.Offline {
		return cli.NewUsageError(errors.New(`pull-request-commit is "merge", which --offline cannot fetch`))
	}
	client, err := agentcli.FindProgram()
	if err != nil {
		return err
	}
	if err := b.CheckOutMerge(ctx, client); err != nil {
		return cli.WithHint(err, "GitHub has no such merge while the pull request has conflicts, or once it has a newer commit")
	}
	return nil
}

// resolveListedPaths omits the workflows that the commit lacks, so that one pipeline can serve branches that differ.
func resolveListedPaths(ctx context.Context, env *cli.Env, b *buildenv.Build, files []string) (paths []string, err error) {
	for _, file := range files {
		if !buildenv.IsWorkflowPath(file) || strings.ContainsAny(file, "*?[") {
			return nil, cli.NewUsageError(fmt.Errorf("the workflow %q must be the path of one YAML file, from the repository's root", file))
		}
		isTracked, err := b.IsTracked(ctx, file)
		if err != nil {
			return nil, err
		}
		if isTracked {
			paths = append(paths, filepath.Join(b.Checkout, file))
			continue
		}
		// Skipping a workflow that was listed by its base name would pass a build that ran nothing.
		fullPath := ".github/workflows/" + file
		isBaseName, err := b.IsTracked(ctx, fullPath)
		if err != nil {
			return nil, err
		}
		if isBaseName && !slices.Contains(files, fullPath) {
			return nil, cli.NewUsageError(fmt.Errorf("the build's commit has no %s: did you mean %q?", file, fullPath))
		}
		env.Logf("warning: skipping %s, which is not in the build's commit", file)
	}
	if len(paths) == 0 {
		return nil, ErrNoneListed
	}
	return paths, nil
}

func resolveSelectedPath(ctx context.Context, b *buildenv.Build) ([]string, error) {
	if tracked, err := b.IsTracked(ctx, b.Selected.Path); !tracked {
		return nil, cmp.Or(err, fmt.Errorf("the workflow that Buildkite selected, %s, is not in the build's commit", b.Selected.Path))
	}
	return []string{filepath.Join(b.Checkout, b.Selected.Path)}, nil
}

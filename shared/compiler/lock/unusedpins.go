package lock

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/compiler/lock/lockfile"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/stream"
)

const workflowsDir = ".github/workflows"

func (r *resolver) hasErrors() bool {
	return slices.ContainsFunc(r.results, func(result *workflowResult) bool { return result.diagnostics.HasErrors() })
}

// collectUsedPins returns the pins of the remote sources that the locked workflows reach.
func (r *resolver) collectUsedPins() lockfile.Pins {
	used := lockfile.Pins{}
	for _, result := range r.results {
		for _, n := range result.reachedNodes {
			if n.remote != nil {
				used[lockfile.FormatKey(n.lock.Repository, n.lock.Ref)] = lockfile.Pin{Commit: n.lock.Commit, Tree: n.lock.Tree}
			}
		}
	}
	return used
}

// findUnusedKeys returns the sorted keys of gha.lock that nothing in the repository needs.
// It returns none if a file that was not read could need one.
func (r *resolver) findUnusedKeys(ctx context.Context, used lockfile.Pins) []string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(r.pins.gha)), func(key string) bool { return used[key] != lockfile.Pin{} })
	if len(keys) == 0 || !r.hasReadEveryUse(ctx) {
		return nil
	}
	return keys
}

// hasReadEveryUse reports whether every workflow of the repository was locked, with every local action that it uses.
func (r *resolver) hasReadEveryUse(ctx context.Context) bool {
	isLocked := map[string]bool{}
	requiredPaths := []string{workflowsDir}
	for _, result := range r.results {
		isLocked[result.workflow.Path] = true
		for _, n := range result.reachedNodes {
			if n.isWorkflow && n.remote == nil {
				isLocked[n.lock.Path] = true
			}
			if n.lock.Type == stream.LockUnlocked {
				requiredPaths = append(requiredPaths, path.Clean(n.lock.Path))
			}
			if n.repositoryDir != "" {
				requiredPaths = append(requiredPaths, n.repositoryDir)
			}
		}
	}
	names := r.local.listNames(workflowsDir)
	hasUnlockedWorkflow := slices.ContainsFunc(names, func(name string) bool {
		return parse.IsWorkflowFileName(name) && !isLocked[path.Join(workflowsDir, name)]
	})
	if r.hasErrors() || len(names) == 0 || hasUnlockedWorkflow {
		return false
	}
	isIncomplete, err := r.isIncompleteCheckout(ctx, requiredPaths...)
	return err == nil && !isIncomplete
}

// isIncompleteCheckout reports whether a tracked file at or under paths may be absent
// from the working tree, because a sparse checkout omits it or it is in a submodule.
func (r *resolver) isIncompleteCheckout(ctx context.Context, paths ...string) (bool, error) {
	gitDir, err := filepath.Abs(filepath.Join(r.local.dir, ".git"))
	if err != nil || !textfile.Exists(gitDir) {
		return false, err
	}
	// An explicit GIT_DIR also reads a checkout that another user owns, as in a container.
	git := gitcmd.New(gitcmd.UserConfig, r.options.Environ).WithDir(r.local.dir).WithEnv("GIT_DIR=" + gitDir).
		WithConfig(gitcmd.NewSetting("core.fsmonitor", "false"))
	output, err := git.Output(ctx, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return false, err
	}
	for _, entry := range gitcmd.SplitNUL(output) {
		attributes, name, _ := strings.Cut(entry, "\t") // TAG MODE HASH STAGE
		overlaps := func(required string) bool { return containsPath(required, name) || containsPath(name, required) }
		isSubmodule := strings.Contains(attributes, " 160000 ")
		isSkipped := strings.HasPrefix(attributes, "S ")
		if (isSubmodule || isSkipped) && slices.ContainsFunc(paths, overlaps) {
			return true, nil
		}
	}
	return false, nil
}

// containsPath reports whether name is dir or is under it.
func containsPath(dir, name string) bool { return dir == "." || strings.HasPrefix(name+"/", dir+"/") }

func (r *resolver) reportUnusedPins(ctx context.Context) {
	for _, key := range r.findUnusedKeys(ctx, r.collectUsedPins()) {
		diagnostic := newDriftDiagnostic(key, "%s is in %s, but no workflow uses it", key, lockfile.Path).WithHelp("remove it with gha lock")
		diagnostic.Path = path.Join(r.root, lockfile.Path)
		for _, result := range r.results {
			result.diagnostics = append(result.diagnostics, diagnostic)
		}
	}
}

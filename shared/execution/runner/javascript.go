package runner

import (
	"cmp"
	"context"
	_ "embed"
	"os"
	"path/filepath"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/service"
)

// runJavaScriptAction runs one phase of a JavaScript action.
func runJavaScriptAction(ctx context.Context, s *step, action *invocation, inputs []envvar.Var) error {
	metadata, target := action.lock.Action, s.job.executor
	searchPath := s.getSearchPath()
	findCtx, release := s.withJobCancellation(ctx)
	defer release()
	node, err := target.FindNode(findCtx, metadata.Using.Text, searchPath)
	if err != nil {
		return cmp.Or(context.Cause(findCtx), err)
	}
	return s.runProcess(ctx, target, process.Command{
		Args: []string{node, "--require", getPreloadPath(s.job.dirs), filepath.Join(action.dir, getEntrypoint(metadata, s.phase))},
		Dir:  s.job.dirs.Workspace,
		Env: s.buildEnviron(environParams{
			baseEnv: target.BaseEnv(), searchPath: searchPath,
			audience: service.RunnerJavaScriptActions, actionEnv: buildActionEnv(s.job.actions, action, inputs),
		}),
	})
}

// preloadScript makes the version of a cache entry independent of the job's directory, which differs between jobs.
//
//go:embed cache-version.cjs
var preloadScript []byte

func getPreloadPath(dirs executor.Dirs) string {
	return filepath.Join(dirs.Actions, "cache-version.cjs")
}

func writePreloadScript(dirs executor.Dirs) error {
	if err := os.MkdirAll(dirs.Actions, 0o755); err != nil {
		return err
	}
	return os.WriteFile(getPreloadPath(dirs), preloadScript, 0o644)
}

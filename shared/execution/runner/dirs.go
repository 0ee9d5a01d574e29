package runner

import (
	"cmp"
	"os"
	"path"
	"path/filepath"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/model/githubcontext"
)

// createJobDirs creates the directories of task, and pushes their removal onto cleanups.
func createJobDirs(task Task, options *Options, cleanups *cleanupStack) (executor.Dirs, error) {
	root, err := createRootDir(task, options, cleanups)
	if err != nil {
		return executor.Dirs{}, err
	}
	repositoryName := path.Base(task.Node.Workflow.Event.Repository)
	if !filepath.IsLocal(repositoryName) || repositoryName == "." {
		repositoryName = "repository"
	}
	dirs := executor.NewDirs(root, repositoryName, selectToolCache(options.Config.Run.ToolCache, root))
	if options.Keep { // the event file never outlives the job
		cleanups.push(func() error { return tempdir.RemoveAll(dirs.Event) })
	}
	return dirs, dirs.Create()
}

// createRootDir gives a job the same path in every run, unless options.Keep is set.
func createRootDir(task Task, options *Options, cleanups *cleanupStack) (string, error) {
	parent, err := filepath.Abs(cmp.Or(options.Config.Run.WorkDir, os.TempDir()))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", err
	}
	parent, err = filepath.EvalSymlinks(parent) // so that $GITHUB_WORKSPACE equals the output of `pwd`
	if err != nil {
		return "", err
	}
	if options.Keep {
		return tempdir.CreatePersistent(parent)
	}
	dir, err := tempdir.ClaimForKey(parent, task.Node.Workflow.Event.Repository+" "+task.Plan.Key())
	if err != nil {
		return "", err
	}
	cleanups.push(dir.Remove)
	return dir.Path, nil
}

// selectToolCache prefers a directory that jobs share, so that setup actions download each tool once.
func selectToolCache(configured, jobRoot string) string {
	if configured != "" {
		return configured
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "gha", "tools")
	}
	return filepath.Join(jobRoot, "tools")
}

// writeEventFile stores the complete event payload, readable only by its owner.
func writeEventFile(instance *plan.WorkflowInstance, dirs executor.Dirs) error {
	payload := githubcontext.BuildPayload(instance.Event, instance.TopLevel, instance.GetTopLevelInputs())
	return os.WriteFile(dirs.EventFile(), []byte(payload), 0o600)
}

// resolveInWorkspace makes path absolute. On Windows, a path that starts with a slash is on the drive of workspace.
func resolveInWorkspace(workspace, path string) string {
	switch {
	case filepath.IsAbs(path):
		return path
	case path != "" && os.IsPathSeparator(path[0]):
		return filepath.Clean(filepath.VolumeName(workspace) + path)
	}
	return filepath.Join(workspace, path)
}

package executor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

func newWritableMount(source, target string) containerspec.Mount {
	return containerspec.Mount{Kind: containerspec.Bind, Source: source, Target: target}
}

func newReadOnlyMount(source, target string) containerspec.Mount {
	return containerspec.Mount{Kind: containerspec.Bind, Source: source, Target: target, ReadOnly: true}
}

// overrideMounts appends overrides to mounts, and removes each of mounts that has the target of an override.
func overrideMounts(mounts, overrides []containerspec.Mount) []containerspec.Mount {
	mounts = slices.DeleteFunc(mounts, func(mount containerspec.Mount) bool {
		return slices.ContainsFunc(overrides, func(override containerspec.Mount) bool { return override.Target == mount.Target })
	})
	return append(mounts, overrides...)
}

// prepareJobMounts returns the mounts of the job's directories, and creates their sources.
func (s *ContainerSet) prepareJobMounts(hasGitHubPaths bool) ([]containerspec.Mount, error) {
	if err := s.copyEventFile(); err != nil {
		return nil, err
	}
	mounts := listJobMounts(s.spec.Dirs, s.spec.Isolated, hasGitHubPaths)
	for _, mount := range mounts {
		if err := os.MkdirAll(mount.Source, 0o755); err != nil {
			return nil, err
		}
	}
	if s.spec.Isolated {
		// The runtime would create this mount point as another user, and reclaiming it would need another container.
		mountPoint := filepath.Join(getIsolatedWorkspaceParent(s.spec.Dirs), filepath.Base(s.spec.Dirs.Workspace))
		if err := os.MkdirAll(mountPoint, 0o755); err != nil {
			return nil, err
		}
	}
	if s.sharesEngineSocket() {
		mounts = append(mounts, newWritableMount(s.engine.Socket, dockerSocketPath))
	}
	return mounts, nil
}

// listJobMounts gives an isolated job the real parent of none of its directories, so that
// it cannot replace a directory that the host will open or mount with a symbolic link.
func listJobMounts(dirs Dirs, isIsolated, hasGitHubPaths bool) []containerspec.Mount {
	workspaceParent := filepath.Dir(dirs.Workspace)
	mounts := []containerspec.Mount{newWritableMount(workspaceParent, workspaceParent)}
	if isIsolated {
		checkoutDir := dirs.isolatedCheckoutDirs().Temp
		mounts = []containerspec.Mount{
			newWritableMount(getIsolatedWorkspaceParent(dirs), workspaceParent),
			newReadOnlyMount(checkoutDir, checkoutDir),
		}
	}
	mounts = append(mounts, newReadOnlyMount(getEventCopyDir(dirs), dirs.Event))
	for _, dir := range dirs.writableDirs() {
		mounts = append(mounts, newWritableMount(dir, dir))
	}
	if !hasGitHubPaths {
		return mounts
	}
	for _, mapping := range dirs.githubPathMappings() {
		if mapping.hostPath == dirs.Event {
			mounts = append(mounts, newReadOnlyMount(getEventCopyDir(dirs), mapping.containerPath))
		} else {
			mounts = append(mounts, newWritableMount(mapping.hostPath, mapping.containerPath))
		}
	}
	return mounts
}

// getIsolatedWorkspaceParent returns the directory that an isolated job sees as the workspace's parent.
func getIsolatedWorkspaceParent(dirs Dirs) string {
	return filepath.Join(dirs.Root, "workspace-parent")
}

// getEventCopyDir returns the directory that containers see as dirs.Event.
func getEventCopyDir(dirs Dirs) string { return filepath.Join(dirs.Root, "container-event") }

// copyEventFile makes a copy of the event file that every user of a container can read, whatever
// the umask. Other users of the host cannot reach it, because they cannot enter dirs.Root.
func copyEventFile(dirs Dirs) error {
	payload, err := os.ReadFile(dirs.EventFile())
	if err != nil {
		return err
	}
	dir := getEventCopyDir(dirs)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(dir, eventFileName)
	return errors.Join(os.WriteFile(file, payload, 0o600), os.Chmod(file, 0o644), os.Chmod(dir, 0o755))
}

// getToolCacheMounts returns the tool cache's path in the job container, and mounts through which the
// job's writes do not reach later jobs. An isolated job sees the host's only if run.tool-cache is set.
func getToolCacheMounts(spec Spec, image *container.Image) (path string, mounts []containerspec.Mount) {
	imageToolCache := process.Getenv(image.Env, "RUNNER_TOOL_CACHE")
	path = cmp.Or(imageToolCache, "/__t")
	mount := containerspec.Mount{Kind: containerspec.Overlay, Source: spec.Dirs.ToolCache, Target: path}
	switch {
	case spec.Config.Run.ToolCache != "":
	case imageToolCache != "":
		return path, nil
	case spec.Isolated:
		mount = newWritableMount(filepath.Join(spec.Dirs.Root, "tools"), path)
		mount.Create = true
	}
	return path, []containerspec.Mount{mount}
}

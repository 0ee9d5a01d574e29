package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// prepareDestination validates the path input and sets buildDir. It empties the
// destination unless the untracked files of a previous checkout there are to be kept.
func (c *checkout) prepareDestination(ctx context.Context) (keepsUntracked bool, err error) {
	if c.relativePath, err = resolveDestination(c.Workspace, c.Inputs.Path); err != nil {
		return false, err
	}
	if dir := filepath.Join(c.Workspace, c.relativePath); c.Snapshot != nil && containsPath(dir, c.Snapshot.Dir) {
		return false, fmt.Errorf("checking out into %s would erase the working tree %s", dir, c.Snapshot.Dir)
	}
	if c.Inputs.KeepUntracked {
		keepsUntracked = c.hasPreviousCheckout(ctx)
	}
	if !keepsUntracked {
		removedCount, err := clearDir(c.Workspace, c.relativePath)
		if err != nil {
			return false, fmt.Errorf("empty %s: %w", filepath.Join(c.Workspace, c.relativePath), err)
		}
		if removedCount > 0 && c.Inputs.KeepUntracked {
			fmt.Fprintf(c.Log, "Deleted the contents of %q despite clean: false, as GitHub does: it was not a checkout of %s\n", c.relativePath, c.getOriginURL())
		}
	}
	if c.realWorkspace, err = filepath.EvalSymlinks(c.Workspace); err != nil {
		return false, err
	}
	if c.StagingDir == "" && !keepsUntracked {
		c.buildDir = c.realWorkspace
		return false, nil
	}
	stagingParent, err := filepath.EvalSymlinks(cmp.Or(c.StagingDir, c.TempDir))
	if err != nil {
		return false, err
	}
	if c.buildDir, err = os.MkdirTemp(stagingParent, "stage-"); err != nil {
		return false, err
	}
	return keepsUntracked, os.MkdirAll(filepath.Join(c.buildDir, c.relativePath), 0o777)
}

// resolveDestination returns path relative to workspace. It rejects one that leaves it or passes a symbolic link.
func resolveDestination(workspace, path string) (string, error) {
	relativePath := filepath.Clean(path)
	if filepath.IsAbs(relativePath) {
		relativePath, _ = filepath.Rel(workspace, relativePath)
	}
	if !filepath.IsLocal(relativePath) {
		return "", &checkoutspec.InputError{Input: "path", Err: fmt.Errorf("%q is outside the workspace", path)}
	}
	dir := workspace
	for name := range strings.SplitSeq(filepath.ToSlash("./"+relativePath), "/") {
		dir = filepath.Join(dir, name)
		if info, err := os.Lstat(dir); err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			return "", &checkoutspec.InputError{Input: "path", Err: fmt.Errorf("%s is a symbolic link", dir)}
		}
	}
	return relativePath, nil
}

func containsPath(dir, path string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	path, absErr := filepath.Abs(path)
	path, pathErr := filepath.EvalSymlinks(path)
	relativePath, relErr := filepath.Rel(dir, path)
	return errors.Join(dirErr, absErr, pathErr, relErr) == nil && filepath.IsLocal(relativePath)
}

// clearDir creates or empties a directory. It keeps the directory itself, which may be a mount point.
func clearDir(workspace, relativePath string) (removedCount int, err error) {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if info, err := root.Lstat(relativePath); err != nil || !info.IsDir() {
		return 0, errors.Join(root.RemoveAll(relativePath), root.MkdirAll(relativePath, 0o777))
	}
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(relativePath))
	for _, entry := range entries {
		err = errors.Join(err, root.RemoveAll(filepath.Join(relativePath, entry.Name())))
	}
	return len(entries), err
}

package checkout

import (
	"errors"
	"os"
	"path/filepath"
)

// moveIntoWorkspace moves the contents of sourceDir to a directory of the workspace, which no
// symbolic link can lead out of. Directories that exist are merged, and other entries are replaced.
func moveIntoWorkspace(sourceDir, workspace, relativePath string) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	return mergeDir(sourceDir, root, relativePath)
}

func mergeDir(sourceDir string, root *os.Root, relativePath string) error {
	// The final dot makes the open fail, instead of block, on a named pipe.
	destination, err := root.Open(relativePath + string(filepath.Separator) + ".")
	if err != nil {
		return err
	}
	defer destination.Close()
	entries, err := os.ReadDir(sourceDir)
	for _, entry := range entries {
		sourcePath, destinationPath := filepath.Join(sourceDir, entry.Name()), filepath.Join(relativePath, entry.Name())
		if existing, statErr := root.Lstat(destinationPath); statErr == nil && existing.IsDir() && entry.IsDir() && entry.Name() != ".git" {
			err = errors.Join(err, mergeDir(sourcePath, root, destinationPath))
		} else {
			err = errors.Join(err, root.RemoveAll(destinationPath), renameIntoDir(sourcePath, destination))
		}
	}
	return err
}

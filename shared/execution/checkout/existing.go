package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// This file implements `clean: false`. Steps can have written to the previous checkout's Git
// directory, so Git never runs in it: it reads copies of the configuration and the index as data.

const maxGitFileSize = 4096

// hasPreviousCheckout reports whether the destination is a checkout with the same origin URL, which is the stock action's test.
func (c *checkout) hasPreviousCheckout(ctx context.Context) bool {
	workspace, err := os.OpenRoot(c.Workspace)
	if err != nil {
		return false
	}
	defer workspace.Close()
	configCopy := filepath.Join(c.scratchDir, "previous-config")
	if err := copyFromRoot(workspace, filepath.Join(c.relativePath, ".git", "config"), configCopy); err != nil {
		return false
	}
	originURL, err := c.git.Query(ctx, "config", "--file", configCopy, "--no-includes", "--get", "remote.origin.url")
	return err == nil && originURL == c.getOriginURL()
}

// removePreviousCheckout removes the previous checkout's tracked files and Git directory.
func (c *checkout) removePreviousCheckout(ctx context.Context) error {
	workspace, err := os.OpenRoot(c.Workspace)
	if err != nil {
		return err
	}
	defer workspace.Close()
	destination, err := filetree.OpenDir(workspace, c.relativePath)
	if err != nil {
		return err
	}
	defer destination.Close()
	return c.removeTrackedFiles(ctx, destination, ".", c.Inputs.Submodules)
}

// removeTrackedFiles handles the repository at dir, and the submodules that the new checkout replaces.
func (c *checkout) removeTrackedFiles(ctx context.Context, root *os.Root, dir string, submodules checkoutspec.Submodules) error {
	entries, err := c.readPreviousIndex(ctx, root, dir)
	if err != nil && !filetree.IsNotExist(err) {
		fmt.Fprintf(c.Log, "Keeping every file in %q, because its previous index cannot be read: %v\n", dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Path)
		var err error
		switch {
		case entry.Mode != gitrepo.ModeSubmodule:
		case submodules == checkoutspec.NoSubmodules:
			err = unlinkSubmodules(root, path)
		default:
			err = c.removeTrackedFiles(ctx, root, path, getNestedSubmodules(submodules))
		}
		if err != nil {
			return err
		}
		// Parent directories are removed while they are empty.
		for path != "." && root.Remove(path) == nil {
			path = filepath.Dir(path)
		}
	}
	return root.RemoveAll(filepath.Join(dir, ".git"))
}

// unlinkSubmodules removes the .git files under dir, which point into the Git directory that is being removed.
func unlinkSubmodules(root *os.Root, dir string) error {
	return fs.WalkDir(root.FS(), filepath.ToSlash(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" || !entry.Type().IsRegular() {
			return nil // an unreadable directory is left as it is
		}
		return root.Remove(path)
	})
}

func (c *checkout) readPreviousIndex(ctx context.Context, root *os.Root, dir string) (entries []gitrepo.Entry, err error) {
	gitDir := filepath.Join(dir, ".git")
	if gitFile, err := filetree.OpenRegularFile(root, gitDir); err == nil { // a submodule's .git is a file
		text, _ := textfile.ReadAll(gitFile, maxGitFileSize)
		gitFile.Close()
		gitDir = filepath.Join(dir, strings.TrimSpace(strings.TrimPrefix(text, "gitdir:")))
	}
	indexCopy := filepath.Join(c.scratchDir, "previous-index")
	if err := copyFromRoot(root, filepath.Join(gitDir, "index"), indexCopy); err != nil {
		return nil, err
	}
	// The new repository supplies the object format.
	output, err := c.git.WithDir(filepath.Join(c.buildDir, c.relativePath)).WithEnv("GIT_INDEX_FILE="+indexCopy).Output(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, err
	}
	for _, record := range gitcmd.SplitNUL(output) {
		entries = append(entries, gitrepo.ParseIndexEntry(record))
	}
	return entries, nil
}

// copyFromRoot copies a regular file that is confined to root.
func copyFromRoot(root *os.Root, name, destination string) error {
	source, err := filetree.OpenRegularFile(root, name)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.Create(destination)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

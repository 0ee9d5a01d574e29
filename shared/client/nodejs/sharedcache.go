package nodejs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

// installPrivately extracts the executable from a verified private copy of the archive. A shared cache
// stores the archive, because the pinned digest says nothing about an executable that another job extracted.
func (f *Finder) installPrivately(ctx context.Context, cache *treecache.Cache, pinned release) (_ string, err error) {
	f.Close() // after a failed attempt
	f.privateDir, err = tempdir.New(os.TempDir())
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(f.privateDir.Path)
	if err != nil {
		return "", err
	}
	defer root.Close()
	writer := filetree.NewWriter(root)
	defer writer.Close()

	archivePath := filepath.Join(f.privateDir.Path, archiveName)
	defer os.Remove(archivePath)
	entry, err := cache.OpenTree(filetree.Tree{{Path: archiveName, Kind: filetree.File, Sum: pinned.sha256}}.ComputeDigest())
	switch {
	case err == nil:
		err = entry.CopyTo(writer)
	case errors.Is(err, fs.ErrNotExist):
		err = f.fetchPinnedArchive(ctx, pinned, archivePath)
		if err == nil {
			err = addArchive(cache, root)
		}
	}
	if err != nil {
		return "", err
	}
	_, err = writeExecutable(writer, archivePath, pinned)
	return filepath.Join(f.privateDir.Path, executableName), err
}

// addArchive copies the archive under root into cache.
func addArchive(cache *treecache.Cache, root *os.Root) error {
	_, err := cache.AddTree(func(writer *filetree.Writer) (filetree.Tree, error) {
		return filetree.Scanner{CopyTo: writer}.ReadTree(root, []string{archiveName})
	})
	return errors.Join(err, cache.Prune(maxCacheSize))
}

package treecache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gha-project/gha/shared/base/filetree"
)

// maxIndexAge bounds the size of the index. An expired value costs one download.
const maxIndexAge = 365 * 24 * time.Hour

// Prune evicts the least recently used trees until the rest fit in maxBytes. It skips trees that are in use.
func (c *Cache) Prune(maxBytes int64) error {
	trees, err := c.listNewestFirst(treesDir)
	errs := []error{err, c.expireIndexValues()}
	var totalBytes int64
	for _, info := range trees {
		if !filetree.IsDigest(filetree.DigestPrefix + info.Name()) {
			continue
		}
		// A tree with an unreadable size counts as empty.
		sizeText, _ := os.ReadFile(filepath.Join(c.dir, treesDir, info.Name(), sizeFile))
		size, _ := strconv.ParseInt(string(sizeText), 10, 64)
		totalBytes += size
		if totalBytes > maxBytes {
			errs = append(errs, c.evictTree(info.Name()))
		}
	}
	return errors.Join(errs...)
}

// evictTree renames a tree before it deletes the files, so that no process opens a partial tree.
func (c *Cache) evictTree(hash string) error {
	trashDir, err := c.CreateTempDir()
	if err != nil {
		return err
	}
	defer trashDir.Discard()
	lock := c.newFileLock(hash)
	defer lock.Close()
	if isLocked, err := lock.TryLock(); !isLocked {
		return err
	}
	if err := os.Rename(filepath.Join(c.dir, treesDir, hash), filepath.Join(trashDir.Path, hash)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *Cache) expireIndexValues() error {
	infos, err := c.listNewestFirst(indexDir)
	for _, info := range infos {
		if filetree.IsDigest(filetree.DigestPrefix+info.Name()) && time.Since(info.ModTime()) > maxIndexAge {
			err = errors.Join(err, os.RemoveAll(filepath.Join(c.dir, indexDir, info.Name())))
		}
	}
	return err
}

func (c *Cache) listNewestFirst(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(filepath.Join(c.dir, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // another process may have removed the entry
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos, err
}

// Package treecache stores file trees on disk under their digests.
//
// Each entry appears by one rename, so any number of processes can share a cache and be killed at any
// point. A tree that a [Cache] has opened is not pruned until that cache is closed. A tree that differs
// from its manifest is a *[StaleError], and is never repaired.
//
// A job may be able to write to the cache. A tree can be verified against its digest, but an index
// value cannot: callers must verify what they read from the index.
//
//	trees/HASH/files/         the tree
//	trees/HASH/manifest.json  its entries; the modification time of trees/HASH is its last use
//	notes/HASH                the index: one value for each key, under the hash of the key
//	locks/HHH                 shared lock of the users of the trees whose hash starts with HHH
//	tmp/                      incomplete entries
package treecache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/tempdir"
)

const (
	treesDir = "trees"
	indexDir = "notes"
	locksDir = "locks"
	tempDir  = "tmp"
)

// A Cache is one process's handle on a cache directory. It is safe for concurrent use.
type Cache struct {
	dir string

	mutex     sync.Mutex
	readLocks map[string]*flock.Flock // by path
}

// ResolveDir returns the absolute path of the cache called name. An empty baseDir means gha in the user's cache directory.
func ResolveDir(baseDir, name string) (string, error) {
	if baseDir == "" {
		userDir, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("find the cache directory: %w", err)
		}
		baseDir = filepath.Join(userDir, "gha")
	}
	return filepath.Abs(filepath.Join(baseDir, name))
}

// New returns the cache in dir, which is created on first use.
// It removes the incomplete entries of processes that were killed.
func New(dir string) *Cache {
	tempdir.RemoveStale(filepath.Join(dir, tempDir))
	return &Cache{dir: dir, readLocks: map[string]*flock.Flock{}}
}

// OpenTree returns the tree with digest, or [fs.ErrNotExist]. It verifies the manifest but not the files.
func (c *Cache) OpenTree(digest string) (*Entry, error) {
	if !filetree.IsDigest(digest) {
		return nil, fs.ErrNotExist
	}
	hash := strings.TrimPrefix(digest, filetree.DigestPrefix)
	if err := c.acquireReadLock(hash); err != nil {
		return nil, err
	}
	entry := &Entry{Digest: digest, dir: filepath.Join(c.dir, treesDir, hash)}
	if _, err := os.Lstat(entry.dir); err != nil {
		return nil, err
	}
	_ = os.Chtimes(entry.dir, time.Time{}, time.Now()) // a read-only cache is still usable
	return entry, entry.loadManifest()
}

// acquireReadLock prevents the eviction of a tree until the cache is closed.
func (c *Cache) acquireReadLock(hash string) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	lock := c.newFileLock(hash)
	if c.readLocks[lock.Path()] != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(c.dir, locksDir), 0o700); err != nil {
		return err
	}
	if err := lock.RLock(); err != nil {
		return err
	}
	c.readLocks[lock.Path()] = lock
	return nil
}

// newFileLock maps several trees to each lock file. Lock files are never deleted, so their number must be bounded.
func (c *Cache) newFileLock(hash string) *flock.Flock {
	return flock.New(filepath.Join(c.dir, locksDir, hash[:3]))
}

// Close releases the locks on the trees that were opened.
func (c *Cache) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var errs []error
	for _, lock := range c.readLocks {
		errs = append(errs, lock.Close())
	}
	clear(c.readLocks)
	return errors.Join(errs...)
}

// CreateTempDir creates a temporary directory on the file system of the cache.
func (c *Cache) CreateTempDir() (*tempdir.Dir, error) {
	return tempdir.New(filepath.Join(c.dir, tempDir))
}

// AddTree stores the tree that writeFiles writes and returns.
func (c *Cache) AddTree(writeFiles func(*filetree.Writer) (filetree.Tree, error)) (*Entry, error) {
	stagingDir, err := c.CreateTempDir()
	if err != nil {
		return nil, err
	}
	defer stagingDir.Discard()
	entryDir := filepath.Join(stagingDir.Path, "tree")
	tree, err := writeEntry(entryDir, writeFiles)
	if err != nil {
		return nil, err
	}
	digest := tree.ComputeDigest()
	hash := strings.TrimPrefix(digest, filetree.DigestPrefix)
	if err := errors.Join(c.acquireReadLock(hash), os.MkdirAll(filepath.Join(c.dir, treesDir), 0o700)); err != nil {
		return nil, err
	}
	// The rename fails if the tree is already cached. That entry is then used.
	renameErr := os.Rename(entryDir, filepath.Join(c.dir, treesDir, hash))
	entry, err := c.OpenTree(digest)
	if errors.Is(err, fs.ErrNotExist) && renameErr != nil {
		return nil, renameErr
	}
	return entry, err
}

func writeEntry(dir string, writeFiles func(*filetree.Writer) (filetree.Tree, error)) (filetree.Tree, error) {
	filesPath := filepath.Join(dir, filesDir)
	if err := os.MkdirAll(filesPath, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(filesPath)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	writer := filetree.NewWriter(root)
	defer writer.Close()
	tree, err := writeFiles(writer)
	if err != nil {
		return nil, err
	}
	manifest, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	diskUsage := int64(len(manifest))
	for _, file := range tree {
		diskUsage += (file.Size + blockSize - 1) / blockSize * blockSize
	}
	return tree, errors.Join(
		os.WriteFile(filepath.Join(dir, sizeFile), strconv.AppendInt(nil, diskUsage, 10), 0o600),
		os.WriteFile(filepath.Join(dir, manifestFile), manifest, 0o600),
	)
}

// GetIndexValue returns the untrusted index value of key, or "".
func (c *Cache) GetIndexValue(key string) string {
	value, _ := os.ReadFile(c.getIndexPath(key)) // an unreadable value is a cache miss
	return string(value)
}

// SetIndexValue sets the index value of key.
func (c *Cache) SetIndexValue(key, value string) error {
	if c.GetIndexValue(key) == value {
		return nil
	}
	// Unlike a file of atomicfile, a staging directory is removed after a kill.
	stagingDir, err := c.CreateTempDir()
	if err != nil {
		return err
	}
	defer stagingDir.Discard()
	stagedPath := filepath.Join(stagingDir.Path, "value")
	if err := errors.Join(os.WriteFile(stagedPath, []byte(value), 0o600), os.MkdirAll(filepath.Join(c.dir, indexDir), 0o700)); err != nil {
		return err
	}
	return os.Rename(stagedPath, c.getIndexPath(key))
}

func (c *Cache) getIndexPath(key string) string {
	return filepath.Join(c.dir, indexDir, filetree.HashContent([]byte(key)))
}

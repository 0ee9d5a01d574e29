package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A cache entry only carries a snapshot from one process to the next. Each process
// links the files into its own directory, so an entry can be evicted at any time.
const (
	maxEntriesPerWorkTree = 3
	maxEntryAge           = 24 * time.Hour

	entryNamePattern = `^[0-9a-f]{16}-[0-9a-f]{40,64}$`
)

func (st *Store) getEntryPath(dir, commit string) string {
	dirHash := sha256.Sum256([]byte(dir))
	return filepath.Join(st.cacheDir, fmt.Sprintf("%x-%s", dirHash[:8], commit))
}

func (st *Store) saveToCache(dir, commit, dataDir string) error {
	if st.cacheDir == "" {
		return nil
	}
	entryPath, now := st.getEntryPath(dir, commit), time.Now()
	if os.Chtimes(entryPath, now, now) == nil {
		return st.evictEntries()
	}
	stagingDir, err := st.makeScratchDir()
	if err != nil {
		return err
	}
	if err := linkTree(dataDir, stagingDir); err != nil {
		return err
	}
	return errors.Join(os.Rename(stagingDir, entryPath), st.evictEntries())
}

func (st *Store) loadFromCache(dir, commit, dataDir string) error {
	if st.cacheDir == "" {
		return fs.ErrNotExist
	}
	entryPath := st.getEntryPath(dir, commit)
	if err := linkTree(entryPath, dataDir); err != nil {
		return err
	}
	_, err := os.Stat(entryPath) // an eviction during the walk may have hidden files
	return err
}

// evictEntries removes the entries that are expired or not among their working tree's newest.
func (st *Store) evictEntries() error {
	dirEntries, err := os.ReadDir(st.cacheDir)
	entryName := regexp.MustCompile(entryNamePattern)
	var entries []fs.FileInfo
	for _, dirEntry := range dirEntries {
		if info, err := dirEntry.Info(); err == nil && entryName.MatchString(info.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	countByWorkTree := map[string]int{}
	for _, entry := range entries {
		workTree, _, _ := strings.Cut(entry.Name(), "-")
		countByWorkTree[workTree]++
		if countByWorkTree[workTree] > maxEntriesPerWorkTree || time.Since(entry.ModTime()) > maxEntryAge {
			err = errors.Join(err, st.removeEntry(entry.Name()))
		}
	}
	return err
}

// removeEntry moves an entry into the scratch directory, so that no reader sees it half deleted.
func (st *Store) removeEntry(name string) error {
	trashDir, err := st.makeScratchDir()
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(st.cacheDir, name), filepath.Join(trashDir, name))
}

// linkTree hard-links the files under source into destination.
func linkTree(source, destination string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(destination, path), 0o700)
		}
		return os.Link(filepath.Join(source, path), filepath.Join(destination, path))
	})
}

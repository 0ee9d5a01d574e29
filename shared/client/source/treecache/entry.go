package treecache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
)

const (
	filesDir     = "files"
	manifestFile = "manifest.json"
	sizeFile     = "size"
	blockSize    = 4096
)

// A StaleError reports a cached tree in Dir that differs from its manifest or its digest.
type StaleError struct{ Dir, Detail string }

func (e *StaleError) Error() string { return "the cached copy is damaged: " + e.Detail }

// An Entry is a tree in the cache.
type Entry struct {
	Digest string
	Tree   filetree.Tree // from the manifest, which matches Digest

	dir          string
	manifestTime time.Time
}

func (e *Entry) newStaleError(detail any) error { return &StaleError{e.dir, fmt.Sprint(detail)} }

func (e *Entry) loadManifest() error {
	path := filepath.Join(e.dir, manifestFile)
	info, statErr := os.Stat(path)
	manifest, err := os.ReadFile(path)
	if errors.Join(statErr, err) != nil || json.Unmarshal(manifest, &e.Tree) != nil || !e.Tree.MatchesDigest(e.Digest) {
		return e.newStaleError("the manifest does not match " + filetree.AbbreviateDigest(e.Digest))
	}
	e.manifestTime = info.ModTime()
	return nil
}

// CheckMetadata detects accidental changes to the files. Like Git's index, it does not
// read a file that is older than the manifest and has the expected size.
func (e *Entry) CheckMetadata() error {
	return e.scanFiles(filetree.Scanner{CachedSum: func(path string, info fs.FileInfo) (string, bool) {
		expected, ok := e.Tree.FindEntry(path)
		return expected.Sum, ok && expected.Size == info.Size() && info.ModTime().Before(e.manifestTime)
	}})
}

// VerifyContent checks every byte against the manifest, and copies each regular file to the writer that newWriter returns.
func (e *Entry) VerifyContent(newWriter func(filetree.Entry) io.Writer) error {
	return e.scanFiles(filetree.Scanner{Tee: newWriter})
}

// CopyTo copies the tree, and checks every copied byte against the manifest.
func (e *Entry) CopyTo(writer *filetree.Writer) error {
	return e.scanFiles(filetree.Scanner{CopyTo: writer})
}

func (e *Entry) scanFiles(scan filetree.Scanner) error {
	root, err := os.OpenRoot(filepath.Join(e.dir, filesDir))
	if err != nil {
		return e.newStaleError(err)
	}
	defer root.Close()
	paths, err := filetree.ListFiles(root, nil)
	if err != nil {
		return e.newStaleError(err)
	}
	scan.Executables = e.Tree.ListExecutables()
	scan.WrittenTree = e.Tree
	actual, err := scan.ReadTree(root, paths)
	if _, isUnsafe := errors.AsType[*filetree.UnsafeError](err); isUnsafe {
		return e.newStaleError(err)
	} else if err != nil {
		return err
	}
	if difference := actual.DescribeDifference(e.Tree); difference != "" {
		return e.newStaleError(difference)
	}
	return nil
}

// ReadFile returns the content of a file, checked against the manifest, or [fs.ErrNotExist].
// A file of more than limit bytes is a *[textfile.TooLargeError].
func (e *Entry) ReadFile(name string, limit int) ([]byte, error) {
	expected, ok := e.Tree.ResolveEntry(name)
	if !ok {
		return nil, fs.ErrNotExist
	}
	if expected.Size > int64(limit) {
		return nil, &textfile.TooLargeError{Limit: limit}
	}
	file, err := os.OpenInRoot(filepath.Join(e.dir, filesDir), expected.Path)
	if err != nil {
		return nil, e.newStaleError(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, expected.Size+1))
	if err == nil && filetree.HashContent(content) != expected.Sum {
		return nil, e.newStaleError(fmt.Sprintf("%q was changed", expected.Path))
	}
	return content, err
}

// GetFilePath returns the absolute path of a file of the tree. The caller must not modify the file.
func (e *Entry) GetFilePath(name string) string {
	return filepath.Join(e.dir, filesDir, filepath.FromSlash(name))
}

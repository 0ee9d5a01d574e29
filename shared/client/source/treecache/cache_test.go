package treecache_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openCache(t *testing.T, dir string) *treecache.Cache {
	cache := treecache.New(dir)
	t.Cleanup(func() { requireNoError(t, cache.Close()) })
	return cache
}

// addTree adds a tree whose only file, "file", has content.
func addTree(t *testing.T, cache *treecache.Cache, content string) *treecache.Entry {
	t.Helper()
	entry, err := cache.AddTree(func(writer *filetree.Writer) (filetree.Tree, error) {
		file := filetree.Entry{Path: "file", Kind: filetree.File, Size: int64(len(content)), Sum: filetree.HashContent([]byte(content))}
		return filetree.Tree{file}, writer.WriteEntry(file, strings.NewReader(content))
	})
	requireNoError(t, err)
	return entry
}

func TestCache_OpensTreeThatAnotherHandleAdded(t *testing.T) {
	dir := t.TempDir()
	digest := addTree(t, openCache(t, dir), "content").Digest
	addTree(t, openCache(t, dir), "content") // a duplicate is not an error
	entry, err := openCache(t, dir).OpenTree(digest)
	requireNoError(t, errors.Join(err, entry.CheckMetadata()))
	if content, err := entry.ReadFile("file", 7); string(content) != "content" {
		t.Errorf("expected %q, got %q (error %v)", "content", content, err)
	}
	if _, err := entry.ReadFile("file", 6); !errors.As(err, new(*textfile.TooLargeError)) {
		t.Errorf("expected TooLargeError, got %v", err)
	}
	if _, err := entry.ReadFile("../manifest.json", 1000); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("expected ErrNotExist, got %v", err)
	}
}

func TestCache_KeepsNothingAfterFailedAdd(t *testing.T) {
	dir := t.TempDir()
	_, err := openCache(t, dir).AddTree(func(writer *filetree.Writer) (filetree.Tree, error) {
		return nil, errors.Join(writer.WriteEntry(filetree.Entry{Path: "file"}, strings.NewReader("partial")), io.ErrUnexpectedEOF)
	})
	if paths, _ := filepath.Glob(filepath.Join(dir, "*", "*")); !errors.Is(err, io.ErrUnexpectedEOF) || len(paths) > 0 {
		t.Errorf("expected ErrUnexpectedEOF and no files, got %v and %v", err, paths)
	}
}

func TestEntry_DetectsChangeWithSameSizeAndTime(t *testing.T) {
	entry := addTree(t, openCache(t, t.TempDir()), "genuine")
	requireNoError(t, os.WriteFile(entry.GetFilePath("file"), []byte("changed"), 0o644))
	requireNoError(t, os.Chtimes(entry.GetFilePath("file"), time.Time{}, time.Unix(1, 0)))
	root, err := os.OpenRoot(t.TempDir())
	requireNoError(t, err)
	defer root.Close()
	_, readErr := entry.ReadFile("file", 100)
	for name, err := range map[string]error{
		"ReadFile":      readErr,
		"CopyTo":        entry.CopyTo(filetree.NewWriter(root)),
		"VerifyContent": entry.VerifyContent(func(filetree.Entry) io.Writer { return io.Discard }),
	} {
		if staleErr, ok := errors.AsType[*treecache.StaleError](err); !ok || staleErr.Detail != `"file" was changed` {
			t.Errorf("%s: expected a StaleError for the file, got %v", name, err)
		}
	}
}

func TestCache_EvictsLeastRecentlyUsed(t *testing.T) {
	dir := t.TempDir()
	names := []string{"in use", "reopened", "evicted", "newest"}
	digests := map[string]string{}
	writerCache := openCache(t, dir)
	for index, name := range names {
		entry := addTree(t, writerCache, name)
		digests[name] = entry.Digest
		requireNoError(t, os.Chtimes(filepath.Dir(entry.GetFilePath("")), time.Time{}, time.Unix(int64(index+1), 0)))
	}
	_, err := writerCache.OpenTree(digests["reopened"])
	requireNoError(t, errors.Join(err, writerCache.Close()))
	entryInUse, err := openCache(t, dir).OpenTree(digests["in use"])
	requireNoError(t, errors.Join(err, os.Chtimes(filepath.Dir(entryInUse.GetFilePath("")), time.Time{}, time.Unix(1, 0))))

	const twoTreesSize = 9000 // each has one 4 KiB block and a manifest
	requireNoError(t, writerCache.Prune(twoTreesSize))
	var actual []string
	for _, name := range names {
		if _, err := writerCache.OpenTree(digests[name]); err == nil {
			actual = append(actual, name)
		}
	}
	if diff := cmp.Diff([]string{"in use", "reopened", "newest"}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestCache_ExpiresOnlyItsOwnOldIndexValues(t *testing.T) {
	dir := t.TempDir()
	cache := openCache(t, dir)
	requireNoError(t, errors.Join(cache.SetIndexValue("old", "1"), cache.SetIndexValue("new", "1"), cache.SetIndexValue("new", "2")))
	foreignPath := filepath.Join(dir, "notes", "foreign")
	requireNoError(t, os.WriteFile(foreignPath, nil, 0o600))
	for _, path := range []string{foreignPath, filepath.Join(dir, "notes", filetree.HashContent([]byte("old")))} {
		requireNoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	}
	requireNoError(t, cache.Prune(0))
	if cache.GetIndexValue("old") != "" || cache.GetIndexValue("new") != "2" || !textfile.Exists(foreignPath) {
		t.Errorf("expected only the old value to expire, got old %q, new %q, foreign file %t", cache.GetIndexValue("old"), cache.GetIndexValue("new"), textfile.Exists(foreignPath))
	}
}

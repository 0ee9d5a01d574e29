package cache_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/execution/service/results/cache"
)

func openStore(root string, limit int64, scopes ...string) *cache.Dir {
	return cache.NewDir(root, limit, cache.Access{Repository: "acme/app", Scopes: scopes})
}

func createDraft(t *testing.T, store cache.Store, key, content string) (cache.Draft, error) {
	draft, err := store.Create(t.Context(), key, "v")
	if err == nil {
		draft.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, "/", strings.NewReader(content)))
	}
	return draft, err
}

func trySave(t *testing.T, store cache.Store, key, content string) error {
	draft, err := createDraft(t, store, key, content)
	if err != nil {
		return err
	}
	defer draft.Discard()
	_, err = draft.Commit(t.Context(), int64(len(content)))
	return err
}

func saveEntries(t *testing.T, store cache.Store, content string, keys ...string) {
	t.Helper()
	for _, key := range keys {
		if err := trySave(t, store, key, content); err != nil {
			t.Fatalf("saving %q: %v", key, err)
		}
	}
}

// findEntry returns the matched key and the start of the content.
func findEntry(t *testing.T, store cache.Store, keys ...string) string {
	t.Helper()
	hit, err := store.Find(t.Context(), keys, "v")
	if err != nil {
		t.Fatal(err)
	} else if hit == nil {
		return "miss"
	}
	w := httptest.NewRecorder()
	hit.Content.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return fmt.Sprintf("%s=%.6s", hit.Key, w.Body)
}

func TestDir_SearchOrder(t *testing.T) {
	root, long := t.TempDir(), strings.Repeat("é", 200)
	branch := openStore(root, 1<<20, "branch", "main")
	saveEntries(t, openStore(root, 1<<20, "main"), "main", "npm-a", "npm-a-2", "npm-c", "npm-b", "go-1", long+"x", long+"y", "../../x")
	saveEntries(t, branch, "branch", "go-2")
	for expected, keys := range map[string][]string{
		"npm-a=main":    {"npm-a"}, // itself before a newer one that starts with it
		"npm-b=main":    {"npm-"},  // the newest, and by the key itself
		"npm-c=main":    {"npm-z", "npm-c", "npm-"},
		"go-2=branch":   {"go-1", "go-"}, // any key in the job's own scope comes first
		long + "x=main": {long + "z", long + "x"},
		"../../x=main":  {"../"},
		"miss":          {"NPM-a", "pm", long + "z"},
	} {
		if actual := findEntry(t, branch, keys...); actual != expected {
			t.Errorf("%.40q: got %.40q, expected %.40q", keys, actual, expected)
		}
	}
	if hit, err := branch.Find(t.Context(), []string{"npm-a"}, "other version"); hit != nil || err != nil {
		t.Errorf("another version: got %v, %v", hit, err)
	}
}

func TestDir_FirstCommitWins(t *testing.T) {
	store := openStore(t.TempDir(), 1<<20, "main")
	late, _ := createDraft(t, store, "k", "late")
	defer late.Discard()
	if actual := findEntry(t, store, "k"); actual != "miss" {
		t.Errorf("a draft was found: %s", actual)
	}
	saveEntries(t, store, "first", "k")
	_, lateErr := late.Commit(t.Context(), 4)
	for _, err := range []error{lateErr, trySave(t, store, "k", "again")} {
		if !errors.Is(err, cache.ErrExists) {
			t.Errorf("got %v, expected %v", err, cache.ErrExists)
		}
	}
	if actual := findEntry(t, store, "k"); actual != "k=first" {
		t.Error(actual)
	}
}

func TestDir_EvictsLeastRecentlyUsed(t *testing.T) {
	store, content := openStore(t.TempDir(), 350<<10, "main"), strings.Repeat("x", 100<<10)
	saveEntries(t, store, content, "a", "b", "c")
	findEntry(t, store, "a")
	saveEntries(t, store, content, "d")
	if err := trySave(t, store, "huge", strings.Repeat(content, 4)); err == nil || !strings.Contains(err.Error(), "not completed") {
		t.Errorf("expected an incomplete upload for an entry larger than the cache, got %v", err)
	}
	actual := []string{findEntry(t, store, "a"), findEntry(t, store, "b"), findEntry(t, store, "c"), findEntry(t, store, "d")}
	if diff := cmp.Diff([]string{"a=xxxxxx", "miss", "c=xxxxxx", "d=xxxxxx"}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestDir_SkipsAndReplacesTruncatedEntry(t *testing.T) {
	for _, file := range []string{"archive", "entry.json"} {
		store := openStore(t.TempDir(), 1<<20, "main")
		saveEntries(t, store, "first", "k")
		paths, _ := filepath.Glob(filepath.Join(store.Root, "entries", "*", "*", file))
		if err := os.Truncate(paths[0], 2); err != nil {
			t.Fatal(err)
		}
		before := findEntry(t, store, "k")
		saveEntries(t, store, "second", "k")
		if after := findEntry(t, store, "k"); before != "miss" || after != "k=second" {
			t.Errorf("%s: got %s, then %s", file, before, after)
		}
	}
}

// overwriteFiles replaces the content of the files under root that match pattern.
func overwriteFiles(t *testing.T, root, pattern, content string) {
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	for _, path := range paths {
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o600))
	}
	if err != nil || len(paths) == 0 {
		t.Fatalf("overwrite %d files: %v", len(paths), err)
	}
}

func TestDir_SkipsAndReplacesCorruptArchiveOfSameSize(t *testing.T) {
	store := openStore(t.TempDir(), 1<<20, "main")
	saveEntries(t, store, "intact", "a1", "a2")
	overwriteFiles(t, store.Root, "entries/*/6132-*/archive", "broken")
	actual := []string{findEntry(t, store, "a2"), findEntry(t, store, "a")}
	saveEntries(t, store, "second", "a2")
	actual = append(actual, findEntry(t, store, "a2"))
	if diff := cmp.Diff([]string{"miss", "a1=intact", "a2=second"}, actual); diff != "" {
		t.Error(diff)
	}
}

// A wrong checksum beside an unmodified archive is what corruption below the file system looks like.
func TestDir_VerifiesUnmodifiedArchiveOnlyOnSave(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("each hit verifies the checksum")
	}
	store := openStore(t.TempDir(), 1<<20, "main")
	saveEntries(t, store, "first", "k")
	paths, _ := filepath.Glob(filepath.Join(store.Root, "entries", "*", "*", "entry.json"))
	text, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	overwriteFiles(t, store.Root, "entries/*/*/entry.json", strings.Replace(string(text), `"crc32c":"`, `"crc32c":"0`, 1))
	actual := []string{findEntry(t, store, "k"), findEntry(t, store, "k")}
	saveEntries(t, store, "second", "k")
	actual = append(actual, findEntry(t, store, "k"))
	if diff := cmp.Diff([]string{"k=first", "k=first", "k=second"}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestDir_ReadsRecordWithoutChecksum(t *testing.T) {
	store := openStore(t.TempDir(), 1<<20, "main")
	saveEntries(t, store, "intact", "k")
	overwriteFiles(t, store.Root, "entries/*/*/entry.json", `{"repository":"acme/app","scope":"main","key":"k","size":6,"created":"2026-01-02T03:04:05Z"}`)
	if actual := findEntry(t, store, "k"); actual != "k=intact" {
		t.Errorf("expected k=intact, got %s", actual)
	}
}

func TestDir_EvictionKeepsForeignFiles(t *testing.T) {
	store := openStore(t.TempDir(), 150<<10, "main")
	paths := []string{filepath.Join(store.Root, "entries", "2020", "diary.txt"), filepath.Join(store.Root, "usage")}
	for _, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("foreign"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	saveEntries(t, store, strings.Repeat("x", 100<<10), "a", "b")
	if actual := findEntry(t, store, "a"); actual != "miss" {
		t.Errorf("expected a to be evicted, got %s", actual)
	}
	for _, path := range paths {
		if content, err := os.ReadFile(path); string(content) != "foreign" {
			t.Errorf("%s: expected the original content, got %q, %v", path, content, err)
		}
	}
}

// Each writer has a store and so a lock of its own, as a process would.
func TestDir_ConcurrentWritersRespectLimit(t *testing.T) {
	const limit = 200 << 10
	root, content := t.TempDir(), strings.Repeat("x", 20<<10)
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			for i := range 8 {
				err := trySave(t, openStore(root, limit, "main"), fmt.Sprint("key", writer%4, i), content)
				if err != nil && !errors.Is(err, cache.ErrExists) {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	var used int64
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			used += info.Size()
		}
		return err
	})
	if err != nil || used > limit || used < limit/2 {
		t.Errorf("the cache holds %d bytes under a limit of %d (%v)", used, limit, err)
	}
}

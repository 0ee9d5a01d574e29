//go:build unix

package tempdir_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/tempdir"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSweep_RemovesOnlyUnlockedGeneratedDirs(t *testing.T) {
	base, linkTarget := t.TempDir(), t.TempDir()
	live, claimed := mustSucceed(tempdir.New(base)), mustSucceed(tempdir.ClaimForKey(base, "job"))
	defer live.Release()
	second := mustSucceed(tempdir.ClaimForKey(base, "job")) // the same job, in another run
	claimed.Release()
	second.Release()
	link := mustSucceed(tempdir.New(base))
	link.Discard()
	mustSucceed(0, os.Symlink(linkTarget, link.Path))
	mustSucceed(0, os.MkdirAll(filepath.Join(claimed.Path, "closed", "inner"), 0o700))
	mustSucceed(0, os.Chmod(filepath.Join(claimed.Path, "closed"), 0))
	expected := map[string]bool{
		live.Path: true, mustSucceed(tempdir.CreatePersistent(base)): true, link.Path: true, linkTarget: true,
		claimed.Path: false, second.Path: false,
	}
	for _, foreignName := range []string{"gha-my-own-dirs", "gha-18234567890", "gha-1798914033", "gha-20270102182033", "gha-182345678901234"} {
		mustSucceed(0, os.Mkdir(filepath.Join(base, foreignName), 0o700))
		expected[filepath.Join(base, foreignName)] = true
	}

	tempdir.RemoveStale(base + "/.") // a process sweeps each base once
	actual := map[string]bool{}
	for path := range expected {
		_, err := os.Lstat(path)
		actual[path] = err == nil
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

package sources_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/stream"
)

// If this variable names a cache directory, the test binary runs as one of the concurrent processes.
const childCacheVariable = "SOURCES_TEST_CACHE"

func TestMain(m *testing.M) {
	if cache := os.Getenv(childCacheVariable); cache == "" {
		m.Run()
	} else if err := lockAndPrepare(cache, os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// lockAndPrepare reaches the fake through its environment only, and prints the digest of its locks.
func lockAndPrepare(cache, dir, actionsDir, size string) error {
	limit, _ := strconv.ParseInt(size, 10, 64)
	store := source.NewStore(source.Options{CacheDir: cache, CacheSize: limit, OnProgress: func(p source.Progress) {
		if p.StartedCount == 1 {
			fmt.Fprintln(os.Stderr, "fetching")
		}
	}})
	locked := stream.New(dir)
	parse.Run(locked, parse.FindTargets(dir, nil))
	errs := []error{lock.Run(context.Background(), locked, lock.Options{Resolve: true, Store: store})}
	for _, d := range locked.Diagnostics {
		errs = append(errs, d)
	}
	job := store.NewJob(source.JobDirs{ActionsDir: actionsDir})
	for _, l := range locked.Locks {
		_, err := job.PrepareAction(context.Background(), l)
		errs = append(errs, err)
	}
	fmt.Print(stream.ComputeDigest(locked.Locks))
	return errors.Join(append(errs, store.Close())...)
}

// publishActions publishes actionCount actions with fileCount files each, and returns a repository that uses them all.
func publishActions(t testing.TB, server *github.Server, actionCount, fileCount int) string {
	var uses []string
	for i := range actionCount {
		content := github.Files{"action.yml": actionMetadata, "dist/index.js": generateNoise(byte(i), 1<<20)}
		for j := range fileCount {
			content[fmt.Sprintf("lib/%d/%d.js", j%7, j)] = fmt.Sprint(i, j)
		}
		repo := server.CreatePublicRepository(fmt.Sprint("acme/tool", i))
		repo.SetAnnotatedTag("v1", repo.Commit("main", content))
		uses = append(uses, repo.Name+"@v1")
	}
	return createRepository(t, uses...)
}

// Every third process prunes the whole cache. Some are killed at different points of their downloads.
func TestStore_SharesCacheWithKilledProcesses(t *testing.T) {
	server := github.Start(t)
	dir, cache := publishActions(t, server, 3, 100), t.TempDir()
	expected := stream.ComputeDigest(lockRepository(t, dir, lock.Options{Store: newStore(t, server, source.Options{})}).Locks)
	newChild := func(size string) *exec.Cmd {
		cmd := exec.Command(os.Args[0], dir, t.TempDir(), size)
		cmd.Env = append(server.Env(), childCacheVariable+"="+cache)
		return cmd
	}
	var group sync.WaitGroup
	for i := range 20 {
		cmd, shouldKill := newChild([]string{"1", "0", "0"}[i%3]), i%5 < 2
		if shouldKill {
			cmd.Stderr = writeCallback(sync.OnceFunc(func() {
				time.AfterFunc(time.Duration(i*i)*5*time.Millisecond, func() { _ = cmd.Process.Kill() })
			}))
		}
		group.Go(func() {
			output, err := cmd.Output()
			if isKilled := shouldKill && cmd.ProcessState.ExitCode() == -1; !isKilled && (err != nil || string(output) != string(expected)) {
				t.Errorf("process %d: expected %s, got %s (error %v)", i, expected, output, err)
			}
		})
	}
	group.Wait()
	if output, err := newChild("0").Output(); err != nil || string(output) != string(expected) {
		t.Errorf("last process: expected %s, got %s (error %v)", expected, output, err)
	}
	if trees, _ := filepath.Glob(filepath.Join(cache, "*", "trees", "*")); len(trees) != 3 {
		t.Errorf("expected 3 trees, got %v", trees)
	}
}

type writeCallback func()

func (f writeCallback) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

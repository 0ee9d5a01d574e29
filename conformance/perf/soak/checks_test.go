//go:build linux

package soak_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/base/filetree"
)

func assertNoProblems(t *testing.T, when string, problemLists ...[]string) {
	t.Helper()
	for _, problem := range slices.Concat(problemLists...) {
		t.Errorf("%s: %s", when, problem)
	}
}

func (s *sandbox) assertNoLeaks(t *testing.T, when string) {
	t.Helper()
	assertNoProblems(t, when, waitUntilEmpty(s.findLeakedProcesses), waitUntilEmpty(s.findLeakedPodmanObjects), s.findLeakedFiles(), s.findCorruptEntries())
}

// waitUntilEmpty polls check for up to a minute, and returns its last result. That allows for
// processes that exit unaided, as Git does after SIGPIPE. The workflows' processes sleep far longer.
func waitUntilEmpty(check func() []string) []string {
	deadline := time.Now().Add(time.Minute)
	for interval := 10 * time.Millisecond; ; interval = min(2*interval, time.Second) {
		if found := check(); len(found) == 0 || time.Now().After(deadline) {
			return found
		}
		time.Sleep(interval)
	}
}

// findProcesses returns the processes whose environment or working directory refers to the sandbox.
func (s *sandbox) findProcesses() (found []*os.Process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		environ, _ := os.ReadFile(dir + "/environ")
		cwd, _ := os.Readlink(dir + "/cwd")
		if strings.HasPrefix(cwd, s.RootDir) || bytes.Contains(environ, []byte("="+s.RootDir)) {
			pid, _ := strconv.Atoi(filepath.Base(dir))
			process, _ := os.FindProcess(pid)
			found = append(found, process)
		}
	}
	return found
}

func (s *sandbox) findLeakedProcesses() (found []string) {
	for _, p := range s.findProcesses() {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Pid))
		found = append(found, fmt.Sprintf("leaked process %d: %q", p.Pid, line))
	}
	return found
}

const cacheDir = ".home/.cache/gha/"

// persistentPaths are the files and the empty directories that may stay in a sandbox.
var persistentPaths = []string{
	".tmp", ".mirror", ".home/.gitconfig", "gha.toml", "results.jsonl", cacheDir + "tools", cacheDir + "snapshots",
	cacheDir + "*-v1/tmp", cacheDir + "*-v1/locks", cacheDir + "*-v1/notes", cacheDir + "*-v1/trees",
	cacheDir + "*-v1/locks/???", cacheDir + "*-v1/notes/*", cacheDir + "*-v1/trees/*/size", cacheDir + "*-v1/trees/*/manifest.json",
	cacheDir + "artifacts", cacheDir + "artifacts/2*/a.zip", cacheDir + "artifacts/2*/.gha-manifest",
	cacheDir + "actions-cache/lock", cacheDir + "actions-cache/usage", cacheDir + "actions-cache/drafts",
	cacheDir + "actions-cache/entries/*/*/archive", cacheDir + "actions-cache/entries/*/*/entry.json",
}

func matchesAnyPattern(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

func (s *sandbox) findLeakedFiles() (found []string) {
	_ = fs.WalkDir(os.DirFS(s.RootDir), ".", func(name string, _ fs.DirEntry, _ error) error {
		if matchesAnyPattern(name, "widgets", cacheDir+"*-v1/trees/*/files") { // checked by git status and findCorruptEntries
			return fs.SkipDir
		}
		if entries, _ := os.ReadDir(filepath.Join(s.RootDir, name)); len(entries) == 0 && !matchesAnyPattern(name, persistentPaths...) {
			found = append(found, "leaked file "+name)
		}
		return nil
	})
	if changed, err := exec.Command("git", "-C", s.WorkDir, "status", "--porcelain", "--ignored").CombinedOutput(); len(changed) > 0 || err != nil {
		found = append(found, fmt.Sprintf("the working tree has changed: %s %v", changed, err))
	}
	return found
}

func (s *sandbox) globCache(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(s.RootDir, cacheDir, pattern))
	return paths
}

// findCorruptEntries verifies the full content of every cache entry and artifact.
func (s *sandbox) findCorruptEntries() (found []string) {
	for _, dir := range s.globCache("*-v1/trees/*") {
		if err := verifyTree(dir); err != nil {
			found = append(found, fmt.Sprintf("%s is corrupt: %v", dir, err))
		}
	}
	blobs := s.globCache("artifacts/*/a.zip")
	for _, dir := range s.globCache("actions-cache/entries/*/*") {
		blobs = append(blobs, filepath.Join(dir, "archive"))
		if record, _ := os.ReadFile(filepath.Join(dir, "entry.json")); !bytes.Contains(record, []byte(`"size":1000000,`)) {
			found = append(found, dir+" is corrupt: its record is "+string(record))
		}
	}
	for _, blob := range blobs {
		if content, _ := os.ReadFile(blob); string(content) != strings.Repeat("soak!", 200_000) {
			found = append(found, blob+" is corrupt")
		}
	}
	return found
}

// verifyTree compares the files and the manifest with the digest that names their directory.
func verifyTree(dir string) error {
	root, err := os.OpenRoot(filepath.Join(dir, "files"))
	if err != nil {
		return err
	}
	defer root.Close()
	paths, listErr := filetree.ListFiles(root, nil)
	files, readErr := filetree.Scanner{}.ReadTree(root, paths)
	var manifest filetree.Tree
	text, _ := os.ReadFile(filepath.Join(dir, "manifest.json"))
	err = errors.Join(listErr, readErr, json.Unmarshal(text, &manifest))
	if expected := filetree.DigestPrefix + filepath.Base(dir); err == nil && (files.ComputeDigest() != expected || manifest.ComputeDigest() != expected) {
		err = fmt.Errorf("expected digest %s, got %s for the files and %s for the manifest", expected, files.ComputeDigest(), manifest.ComputeDigest())
	}
	return err
}

// Each check detects a fault that is injected, in a sandbox that passed just before.
func TestLeakChecks_DetectInjectedFaults(t *testing.T) {
	sandboxEnv := newSharedFixture(t).newSandbox(t, &scenario{workflow: "transfers.yml"})
	sandboxEnv.runToCompletion(t, new(logTiming))
	sandboxEnv.assertNoLeaks(t, "during set-up")

	for _, name := range []string{
		".tmp/file", cacheDir + "node-v1/tmp/file", cacheDir + "actions-cache/drafts/file", cacheDir + "artifacts/file", "widgets/file",
	} {
		harness.RequireNoError(t, harness.WriteFiles(sandboxEnv.RootDir, map[string]string{name: ""}))
		assertOneProblem(t, name, sandboxEnv.findLeakedFiles())
		harness.RequireNoError(t, os.Remove(filepath.Join(sandboxEnv.RootDir, name)))
	}
	for _, pattern := range []string{
		"node-v1/trees/*/files/node", "node-v1/trees/*/manifest.json", "artifacts/*/a.zip", "actions-cache/entries/*/*/archive", "actions-cache/entries/*/*/entry.json",
	} {
		file := sandboxEnv.globCache(pattern)[0]
		original := harness.ReadFile(t, file)
		harness.RequireNoError(t, os.WriteFile(file, []byte(strings.Repeat("x", len(original))), 0))
		assertOneProblem(t, pattern, sandboxEnv.findCorruptEntries())
		harness.RequireNoError(t, os.WriteFile(file, []byte(original), 0))
	}
	for _, daemon := range []*exec.Cmd{{Env: sandboxEnv.Vars}, {Dir: sandboxEnv.WorkDir}} {
		daemon.Path, daemon.Args = "/bin/sh", []string{"sh", "-c", "echo; read _"}
		input, err := daemon.StdinPipe()
		harness.RequireNoError(t, err)
		started, err := daemon.StdoutPipe()
		harness.RequireNoError(t, errors.Join(err, daemon.Start()))
		_, _ = started.Read(make([]byte, 1))
		assertOneProblem(t, "a process", sandboxEnv.findLeakedProcesses())
		_, _ = input.Close(), daemon.Wait()
	}
}

func assertOneProblem(t *testing.T, injected string, found []string) {
	t.Helper()
	if len(found) != 1 {
		t.Errorf("after injecting %s: expected 1 problem, got %q", injected, found)
	}
}

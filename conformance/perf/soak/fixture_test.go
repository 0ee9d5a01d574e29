//go:build linux

package soak_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/base/tempdir"
)

// A sharedFixture is shared by all batches: a slow GitHub fake with actions, a private workflow and a release of Node.js.
type sharedFixture struct {
	fakeGitHub *github.Server
	bin        string
	path       string // has no Node.js, so that it is downloaded
	settings   map[string]string
}

func newSharedFixture(t *testing.T) *sharedFixture {
	harness.RequireProgram(t, "node")
	w := &sharedFixture{fakeGitHub: github.Start(t), bin: harness.GetBinDir(t), path: t.TempDir()}
	for program := range strings.FieldsSeq("bash chmod env find git head mkdir setsid sh sleep touch") {
		path, err := exec.LookPath(program)
		harness.RequireNoError(t, errors.Join(err, os.Symlink(path, filepath.Join(w.path, program))))
	}
	for i := range 3 {
		files := github.Files{"action.yml": "runs: {using: composite, steps: [{name: Remote action, run: 'true', shell: sh}]}"}
		for j := range 30 {
			files[fmt.Sprintf("lib/%d/%d.js", j%5, j)] = strings.Repeat(rand.Text(), 200)
		}
		repo := w.fakeGitHub.CreatePublicRepository(fmt.Sprint("acme/tool", i))
		repo.SetTag("v1", repo.Commit("main", files))
	}
	private := w.fakeGitHub.CreatePrivateRepository("acme/private")
	private.SetTag("v1", private.Commit("main", github.Files{
		".github/workflows/called.yml": "on: workflow_call\njobs: {a: {runs-on: ubuntu-latest, steps: [{name: Remote action, uses: acme/tool2@v1}]}}",
	}))
	w.fakeGitHub.InjectFault(github.Fault{When: func(github.Request) bool { time.Sleep(15 * time.Millisecond); return false }})
	w.settings = map[string]string{
		"gha.toml": fmt.Sprintf("sources.private-reusable-workflows = true\nnode = {version = '24.0.0', sha256 = '%x'}\n", w.serveNodeRelease(t)),
		".home/.gitconfig": fmt.Sprintf("[credential]\nhelper = \"!echo username=x; echo password=%s; :\"\n",
			w.fakeGitHub.NewToken(github.Scopes{Read: []string{private.Name}})),
	}
	return w
}

// serveNodeRelease slowly serves a release whose program starts this machine's Node.js, and returns its digest.
func (w *sharedFixture) serveNodeRelease(t *testing.T) [sha256.Size]byte {
	node, err := exec.Command("node", "-p", "process.execPath").Output()
	harness.RequireNoError(t, err)
	program := fmt.Appendf(nil, "#!/bin/sh\nexec '%s' \"$@\"\n%s", bytes.TrimSpace(node), strings.Repeat("#\n", 1<<20))
	releaseDir := "node-v24.0.0-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	var archive bytes.Buffer
	gzipWriter := gzip.NewWriter(&archive)
	files := tar.NewWriter(gzipWriter)
	harness.RequireNoError(t, errors.Join(files.AddFS(fstest.MapFS{releaseDir + "/bin/node": {Data: program}}), files.Close(), gzipWriter.Close()))
	w.fakeGitHub.Handle("GET nodejs.org/dist/", http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		for chunk := range slices.Chunk(archive.Bytes(), archive.Len()/10) {
			_, _ = out.Write(chunk)
			_ = http.NewResponseController(out).Flush()
			time.Sleep(10 * time.Millisecond)
		}
	}))
	return sha256.Sum256(archive.Bytes())
}

// A sandbox is the home, the temporary directory and the repository of one batch. Its path identifies the batch's processes and Podman objects.
type sandbox struct {
	*scenario
	*harness.Env
	bin string
}

func (w *sharedFixture) newSandbox(t *testing.T, s *scenario) *sandbox {
	dir, err := os.MkdirTemp("", "soak-*-box")
	harness.RequireNoError(t, err)
	dir, err = filepath.EvalSymlinks(dir)
	harness.RequireNoError(t, err)
	sandboxEnv := &sandbox{scenario: s, Env: harness.NewEnv(t, harness.EnvOptions{RootDir: dir}), bin: w.bin}
	t.Cleanup(sandboxEnv.cleanUp)
	files := harness.ReadArchive(t, "testdata/repository.txtar")
	for name, text := range files {
		files[name] = strings.ReplaceAll(text, "@SANDBOX@", dir)
	}
	sandboxEnv.CommitFiles(t, files)
	harness.RequireNoError(t, harness.WriteFiles(dir, w.settings))

	sandboxEnv.AddVars(w.fakeGitHub.Env()...)
	sandboxEnv.AddVars("GHA_CONFIG=" + filepath.Join(dir, "gha.toml"))
	if s.mirror {
		sandboxEnv.AddVars("GHA_MIRROR=" + w.fakeGitHub.MirrorDir())
	}
	if s.containers {
		sandboxEnv.AddVars(harness.GetPodmanEnviron()...)
	} else {
		sandboxEnv.AddVars("PATH=" + w.path)
	}
	return sandboxEnv
}

// cleanUp removes the sandbox, including any leaked processes and images.
func (s *sandbox) cleanUp() {
	for _, p := range s.findProcesses() {
		_ = p.Kill()
	}
	if s.containers {
		s.removeImages()
	}
	_ = tempdir.RemoveAll(s.RootDir)
}

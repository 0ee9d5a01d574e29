// Package platforms_test runs the builds for other platforms, as far as Linux
// can: Windows under Wine, and arm64 under qemu-user.
package platforms_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/platforms/gitrelay"
)

var tools = []string{"gha", "gha-parse", "gha-lock", "gha-plan", "gha-verify", "gha-exec"}

// TestWindows_PassesScripts runs testdata/*.txtar. Programs under Wine find $TOOLS and $PROBE on
// their PATH, and $WINWORK is the Windows path of $WORK. Jobs' directories are in $WORK/$JOBS.
// A script that needs Git adds $GIT_BIN to WINEPATH.
func TestWindows_PassesScripts(t *testing.T) {
	t.Parallel()
	wine := harness.StartWine(t)
	probe := filepath.Join(t.TempDir(), "probe.exe")
	if out, status := harness.RunShell(t, ".", os.Environ(), `GOOS=windows go build -trimpath -ldflags=-s -o "$1" ./probe`, probe); status != 0 {
		t.Fatal(out)
	}
	binDir := harness.CrossCompile(t, "windows/amd64", tools...)
	path := harness.ToWinePath(binDir) + ";" + harness.ToWinePath(filepath.Dir(probe))
	nodeSettings, gitDir := serveAsNodeRelease(t, probe), startGitRelay(t)

	harness.RunScripts(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		const jobs = ".tmp/O'Brien & (sön)"
		workDir, config := harness.ToWinePath(env.WorkDir), env.WorkDir+"/.home/config.toml"
		env.Vars = slices.Concat(env.Vars, wine, []string{"WINEPATH=" + path, "TOOLS=" + binDir, "PROBE=" + probe, "GIT_BIN=" + gitDir, "WINWORK=" + workDir, "JOBS=" + jobs, "GHA_CONFIG=" + config})
		return os.WriteFile(config, fmt.Appendf(nil, `
node = %s
sources = {cache-dir = %q}
run = {pass-env = ["WINWORK"], work-dir = %q, tool-cache = %q}`, nodeSettings, workDir+"/.home/cache", workDir+"/"+jobs, workDir+"/.home/tools"), 0o666)
	}}, harness.NewGitHubFixture())
}

// serveAsNodeRelease serves program as the Windows release of Node.js, and returns the settings that select it.
func serveAsNodeRelease(t *testing.T, program string) string {
	content, err := os.ReadFile(program)
	harness.RequireNoError(t, err)
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	if err := files.AddFS(fstest.MapFS{"node-v24.0.0-win-x64/node.exe": {Data: content}}); err != nil || files.Close() != nil {
		t.Fatal("zipping the probe:", err)
	}
	server := httptest.NewServer(http.FileServerFS(fstest.MapFS{"v24.0.0/node-v24.0.0-win-x64.zip": {Data: archive.Bytes()}}))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`{mirror = %q, version = "24.0.0", sha256 = "%x"}`, server.URL, sha256.Sum256(archive.Bytes()))
}

// startGitRelay returns the Windows path of a directory whose git.exe runs the Linux Git.
func startGitRelay(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.RequireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	dir, token := t.TempDir(), rand.Text()
	go gitrelay.Serve(listener, token)
	const build = `GOOS=windows go build -trimpath -ldflags "-s -X main.address=$2 -X main.token=$3" -o "$1/" ./gitrelay/git`
	if out, status := harness.RunShell(t, ".", os.Environ(), build, dir, listener.Addr().String(), token); status != 0 {
		t.Fatal(out)
	}
	return harness.ToWinePath(dir)
}

//go:build !windows

package sources_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/nodejs"
)

var nodeTopDir = "node-v24.0.0-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

// serveNodeArchive serves a release whose executable has content, and returns options that pin it.
func serveNodeArchive(t *testing.T, server *github.Server, content string) nodejs.Options {
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	tarWriter := tar.NewWriter(compressor)
	harness.RequireNoError(t, tarWriter.AddFS(fstest.MapFS{nodeTopDir + "/README.md": {}, nodeTopDir + "/bin/node": {Data: []byte(content)}}))
	harness.RequireNoError(t, errors.Join(tarWriter.Close(), compressor.Close()))
	server.Handle("GET nodejs.org/dist/", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
	t.Setenv("PATH", t.TempDir())
	return nodejs.Options{CacheDir: t.TempDir(), Client: server.Client(), Version: "24.0.0", SHA256: filetree.HashContent(archive.Bytes())}
}

func findNode(t *testing.T, options nodejs.Options) (string, error) {
	finder := nodejs.NewFinder(options)
	t.Cleanup(finder.Close)
	return finder.Find(t.Context(), "node24")
}

func assertNodeContent(t *testing.T, options nodejs.Options, expected string) (path string) {
	t.Helper()
	path, err := findNode(t, options)
	harness.RequireNoError(t, err)
	if actual, _ := os.ReadFile(path); string(actual) != expected {
		t.Errorf("%s: expected %.20q, got %.20q", path, expected, actual)
	}
	return path
}

func TestNodeFinder_DownloadsAndCachesPinnedRelease(t *testing.T) {
	server, content := github.Start(t), generateNoise(1, 64<<10)
	options := serveNodeArchive(t, server, content)
	builtInPin, offline := options, options
	builtInPin.Version, builtInPin.SHA256 = "", ""
	offline.Offline = true

	if _, err := findNode(t, builtInPin); err == nil || errors.Is(err, nodejs.ErrUnavailable) || !strings.Contains(err.Error(), "differs from its pin") {
		t.Errorf("built-in pin: expected a digest mismatch, got %v", err)
	}
	if _, err := findNode(t, offline); !errors.Is(err, nodejs.ErrUnavailable) {
		t.Errorf("offline: expected ErrUnavailable, got %v", err)
	}
	server.InjectFault(github.Fault{Drop: true, Times: 1})
	assertNodeContent(t, options, content)
	if actual, expected := server.Requests()[1].URL, "nodejs.org/dist/v24.0.0/"+nodeTopDir+".tar.gz"; actual != expected {
		t.Errorf("expected a request for %s, got %s", expected, actual)
	}
	harness.RequireNoError(t, os.WriteFile(assertNodeContent(t, offline, content), []byte("other"), 0o755))
	if _, err := findNode(t, offline); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("after an edit: expected a damaged cache, got %v", err)
	}
}

func TestNodeFinder_TrustsOnlyPinInSharedCache(t *testing.T) {
	genuine := serveNodeArchive(t, github.Start(t), "genuine")
	forged := serveNodeArchive(t, github.Start(t), "forged")
	forged.CacheDir = genuine.CacheDir
	assertNodeContent(t, forged, "forged")
	cacheDir := filepath.Join(genuine.CacheDir, "node-v1")
	getIndexPath := func(options nodejs.Options) string {
		return filepath.Join(cacheDir, "notes", filetree.HashContent([]byte(options.SHA256)))
	}
	harness.RequireNoError(t, os.Rename(getIndexPath(forged), getIndexPath(genuine)))

	genuine.IsCacheShared = true
	assertNodeContent(t, genuine, "genuine")
	genuine.Offline = true
	if path := assertNodeContent(t, genuine, "genuine"); strings.HasPrefix(path, cacheDir) {
		t.Errorf("expected an executable outside the cache, got %s", path)
	}
	archives, _ := filepath.Glob(filepath.Join(cacheDir, "trees", "*", "files", "archive"))
	harness.RequireNoError(t, os.WriteFile(archives[0], []byte("other"), 0o644))
	if _, err := findNode(t, genuine); err == nil || !strings.Contains(err.Error(), `"archive" was changed`) {
		t.Errorf("after an edit: expected a damaged archive, got %v", err)
	}
}

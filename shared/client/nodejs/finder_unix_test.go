//go:build unix

package nodejs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// installFakes sets PATH to one fake node for each major version and returns their paths. Each appends a byte to PATH.log when started.
func installFakes(t *testing.T, majors ...int) map[int]string {
	paths := map[int]string{}
	dirs := []string{t.TempDir()}
	for _, major := range majors {
		dir, err := filepath.EvalSymlinks(t.TempDir())
		paths[major] = filepath.Join(dir, "node")
		script := fmt.Appendf(nil, "#!/bin/sh\necho >> \"$0.log\"\necho %d \"$0\"\n", major)
		if err := errors.Join(err, os.WriteFile(paths[major], script, 0o755)); err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, dir)
	}
	t.Setenv("PATH", strings.Join(dirs, ":"))
	return paths
}

// startMirror serves a release whose executable contains "downloaded", and returns options that pin it.
func startMirror(t *testing.T) Options {
	var archive bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
	t.Cleanup(server.Close)
	options := Options{Mirror: server.URL, Version: "24.0.0", SHA256: "0", CacheDir: t.TempDir()}
	pinned, err := options.selectRelease()
	compressor := gzip.NewWriter(&archive)
	writer := tar.NewWriter(compressor)
	files := fstest.MapFS{pinned.topDir + "/bin/node": {Data: []byte("downloaded")}}
	if err := errors.Join(err, writer.AddFS(files), writer.Close(), compressor.Close()); err != nil {
		t.Fatal(err)
	}
	options.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	return options
}

func TestFind_UsesVersion24ForEveryAction(t *testing.T) {
	paths := installFakes(t, 26, 20, 24)
	options := Options{CacheDir: t.TempDir(), Offline: true, Warn: func(message string) { t.Error(message) }}
	for _, using := range []string{"node12", "node16", "node20", "Node24"} {
		if actual, err := NewFinder(options).Find(t.Context(), using); actual != paths[24] {
			t.Errorf("%s: expected %s, got %q, %v", using, paths[24], actual, err)
		}
	}
	if log, _ := os.ReadFile(paths[24] + ".log"); len(log) != 1 {
		t.Errorf("expected 1 version query, got %d", len(log))
	}
}

func TestFind_UsesConfiguredPathOfAnyVersion(t *testing.T) {
	paths := installFakes(t, 24, 18)
	if actual, err := NewFinder(Options{Path: paths[18]}).Find(t.Context(), "node24"); actual != paths[18] {
		t.Errorf("expected %s, got %q, %v", paths[18], actual, err)
	}
}

func TestFind_PrefersDownloadToOtherVersions(t *testing.T) {
	installFakes(t, 26, 22)
	path, err := NewFinder(startMirror(t)).Find(t.Context(), "node20")
	if content, _ := os.ReadFile(path); string(content) != "downloaded" {
		t.Errorf("expected the download, got %q, %v", path, err)
	}
}

func TestFind_FallsBackToClosestNewerVersionWithOneWarning(t *testing.T) {
	paths := installFakes(t, 22, 26, 25)
	var warnings []string
	finder := NewFinder(Options{CacheDir: t.TempDir(), Offline: true, Warn: func(message string) { warnings = append(warnings, message) }})
	for _, using := range []string{"node20", "node24"} {
		if actual, err := finder.Find(t.Context(), using); actual != paths[25] {
			t.Errorf("%s: expected %s, got %q, %v", using, paths[25], actual, err)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "Node.js 25") {
		t.Errorf("expected one warning about Node.js 25, got %q", warnings)
	}
}

func TestFind_NeverFallsBackToOlderVersion(t *testing.T) {
	installFakes(t, 22)
	if _, err := NewFinder(Options{CacheDir: t.TempDir(), Offline: true}).Find(t.Context(), "node20"); !errors.Is(err, ErrUnavailable) {
		t.Errorf("expected %v, got %v", ErrUnavailable, err)
	}
}

func TestFind_DoesNotFallBackAfterDigestMismatch(t *testing.T) {
	installFakes(t, 26)
	options := startMirror(t)
	options.SHA256 = strings.Repeat("0", 64)
	if _, err := NewFinder(options).Find(t.Context(), "node24"); err == nil || !strings.Contains(err.Error(), "expected SHA-256 000") {
		t.Errorf("expected a digest mismatch, got %v", err)
	}
}

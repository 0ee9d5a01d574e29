//go:build unix

package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertContent(t *testing.T, path, expected string) {
	t.Helper()
	if actual, err := os.ReadFile(path); err != nil || string(actual) != expected {
		t.Errorf("%s contains %q (error %v), expected %q", path, actual, err, expected)
	}
}

func TestWrite_KeepsOldContentAfterError(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	requireNoError(t, WriteFile(path, []byte("old"), 0o666))
	err := Write(path, 0o666, func(w io.Writer) error {
		_, _ = io.WriteString(w, "partial")
		assertContent(t, path, "old")
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("error is %v, expected ENOSPC", err)
	}
	assertContent(t, path, "old")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("directory contains %v, expected only the file", entries)
	}
}

func TestWrite_KeepsModeAndSymbolicLink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	requireNoError(t, os.WriteFile(target, nil, 0o600))
	requireNoError(t, os.Symlink("target", link))
	requireNoError(t, WriteFile(link, []byte("new"), 0o666))
	assertContent(t, target, "new")
	if info, _ := os.Stat(target); info.Mode() != 0o600 {
		t.Errorf("mode is %v, expected 0600", info.Mode())
	}
}

func TestWrite_CreatesTargetOfDanglingLink(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	requireNoError(t, os.Symlink("target", link))
	requireNoError(t, WriteFile(link, []byte("new"), 0o666))
	assertContent(t, filepath.Join(dir, "target"), "new")
	assertContent(t, link, "new")
}

func TestWrite_WritesPipeInPlace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	requireNoError(t, syscall.Mkfifo(path, 0o600))
	writeErr := make(chan error)
	go func() { writeErr <- WriteFile(path, []byte("text"), 0o666) }()
	assertContent(t, path, "text")
	requireNoError(t, <-writeErr)
}

func TestWrite_NamesPathInError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	if err := WriteFile(path, nil, 0o666); !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "write "+path+": no such") {
		t.Errorf("error is %v, expected one that names %s", err, path)
	}
}

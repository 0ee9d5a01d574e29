package main

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/harness"
)

// archiveSampleTree returns the archive of a small tree in a new directory, whose files have the given mode and modTime.
func archiveSampleTree(t *testing.T, write func(io.Writer, string) error, mode os.FileMode, modTime time.Time) []byte {
	t.Helper()
	dir, files := filepath.Join(t.TempDir(), "gha_v1"), map[string]string{"bin/gha.exe": "program", "LICENSE": "terms"}
	harness.RequireNoError(t, harness.WriteFiles(dir, files))
	for name := range files {
		harness.RequireNoError(t, os.Chmod(filepath.Join(dir, name), mode))
		harness.RequireNoError(t, os.Chtimes(filepath.Join(dir, name), modTime, modTime))
	}
	var archive bytes.Buffer
	harness.RequireNoError(t, write(&archive, dir))
	return archive.Bytes()
}

func TestArchive_IgnoresModesAndTimes(t *testing.T) {
	for format, write := range map[string]func(io.Writer, string) error{"tar": writeTar, "zip": writeZip} {
		if !bytes.Equal(archiveSampleTree(t, write, 0o600, time.Now()), archiveSampleTree(t, write, 0o777, time.Unix(1e9, 0))) {
			t.Errorf("the %s files differ", format)
		}
	}
}

// The install suite unpacks only this machine's kind of archive.
func TestWriteZip_StoresNamesModesAndContents(t *testing.T) {
	data := archiveSampleTree(t, writeZip, 0o600, time.Now())
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	harness.RequireNoError(t, err)
	actual := map[string]string{}
	for _, file := range archive.File {
		content, err := file.Open()
		harness.RequireNoError(t, err)
		text, err := io.ReadAll(content)
		harness.RequireNoError(t, err)
		actual[file.Name] = file.Mode().String() + " " + string(text)
	}
	if diff := cmp.Diff(map[string]string{"gha_v1/LICENSE": "-rw-r--r-- terms", "gha_v1/bin/gha.exe": "-rwxr-xr-x program"}, actual); diff != "" {
		t.Errorf("the files differ (-expected +actual):\n%s", diff)
	}
}

// Build-archives creates a release's archive.
//
//	build-archives DIR ARCHIVE.tar.gz|ARCHIVE.zip
//
// The archive holds DIR, with the notices that the programs in its bin/ must
// come with. Its bytes depend on the files' names and contents alone.
package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: build-archives DIR ARCHIVE.tar.gz|ARCHIVE.zip")
		os.Exit(2)
	}
	if err := buildArchive(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "build-archives:", err)
		os.Exit(1)
	}
}

func buildArchive(dir, archive string) error {
	text, err := collectNotices(filepath.Join(dir, "bin"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "THIRD-PARTY.txt"), []byte(text), 0o666); err != nil {
		return err
	}
	out, err := os.Create(archive)
	if err != nil {
		return err
	}
	if strings.HasSuffix(archive, ".zip") {
		return errors.Join(writeZip(out, dir), out.Close())
	}
	return errors.Join(writeTar(out, dir), out.Close())
}

// modificationTime is every file's time. Zip has none before 1980, and tar warns of 1970.
var modificationTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// addFiles copies each file under dir, in lexical order, to the writer that createEntry returns for it.
func addFiles(dir string, createEntry func(name string, mode fs.FileMode, size int) (io.Writer, error)) error {
	files := os.DirFS(dir)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if path.Dir(name) == "bin" {
			mode = 0o755
		}
		w, err := createEntry(path.Join(filepath.Base(dir), name), mode, len(content))
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	})
}

func writeTar(out io.Writer, dir string) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	err := addFiles(dir, func(name string, mode fs.FileMode, size int) (io.Writer, error) {
		return archive, archive.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(size), ModTime: modificationTime})
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

func writeZip(out io.Writer, dir string) error {
	archive := zip.NewWriter(out)
	err := addFiles(dir, func(name string, mode fs.FileMode, _ int) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modificationTime}
		header.SetMode(mode)
		return archive.CreateHeader(header)
	})
	return errors.Join(err, archive.Close())
}

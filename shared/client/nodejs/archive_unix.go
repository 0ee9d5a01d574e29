//go:build !windows

package nodejs

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"runtime"
)

const (
	platformOS       = runtime.GOOS
	executableName   = "node"
	archiveExtension = ".tar.gz"
)

// extractExecutable passes the node executable in a release archive to consume. Actions need no other file.
func extractExecutable(archivePath, topDir string, consume func(content io.Reader, size int64) error) error {
	file, err := os.Open(archivePath)
	if err != nil {
		return err
	}
	defer file.Close()
	decompressed, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	for files := tar.NewReader(decompressed); ; {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("find bin/node in the archive: %w", err)
		}
		if header.Name == topDir+"/bin/node" {
			return consume(files, header.Size)
		}
	}
}

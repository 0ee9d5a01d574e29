package nodejs

import (
	"archive/zip"
	"io"
)

const (
	platformOS       = "win"
	executableName   = "node.exe"
	archiveExtension = ".zip"
)

// extractExecutable passes the node executable in a release archive to consume. Actions need no other file.
func extractExecutable(archivePath, topDir string, consume func(content io.Reader, size int64) error) error {
	files, err := zip.OpenReader(archivePath)
	if err != nil {
		return err
	}
	defer files.Close()
	file, err := files.Open(topDir + "/" + executableName)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return consume(file, info.Size())
}

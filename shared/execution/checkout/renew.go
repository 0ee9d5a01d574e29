package checkout

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/gha-project/gha/shared/base/atomicfile"
)

// authPrefix starts the name of each directory of credentials.
const authPrefix = "git-credentials-"

func encodeBasicAuth(token string) string {
	return base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
}

// RenewToken replaces oldToken in the credentials that checkouts have persisted. tempDir and mask are those of their [Request].
func RenewToken(tempDir, oldToken, newToken string, mask func(string)) error {
	mask(encodeBasicAuth(newToken))
	root, err := os.OpenRoot(tempDir) // steps can write there
	if err != nil {
		return err
	}
	defer root.Close()
	names, err := fs.Glob(root.FS(), authPrefix+"*/"+authPrefix+"*.config")
	for _, name := range names {
		err = errors.Join(err, replaceInFile(root, name, encodeBasicAuth(oldToken), encodeBasicAuth(newToken)))
	}
	return err
}

func replaceInFile(root *os.Root, name, oldText, newText string) error {
	text, mode, err := readRegularFile(root, name)
	if err != nil || !bytes.Contains(text, []byte(oldText)) {
		return err
	}
	return atomicfile.ReplaceInRoot(root, name, bytes.ReplaceAll(text, []byte(oldText), []byte(newText)), mode)
}

// readRegularFile returns the content and the permissions of name. Any other kind of file has no content.
func readRegularFile(root *os.Root, name string) ([]byte, fs.FileMode, error) {
	const maxFileSize = 64 << 10
	file, err := root.OpenFile(name, os.O_RDWR, 0) // O_RDWR does not block on a named pipe
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, err
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	return text, info.Mode().Perm(), err
}

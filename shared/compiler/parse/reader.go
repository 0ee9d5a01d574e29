package parse

import (
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// ReadWorkflowFile returns the text of file, which must be inside the directory root.
func ReadWorkflowFile(root, file string) (string, error) {
	var disk diskReader
	defer disk.close()
	return readWorkflowText(disk.openFile(root, file))
}

// readWorkflowText reads and closes the result of an open call.
func readWorkflowText(file fs.File, openErr error) (string, error) {
	if openErr != nil {
		return "", openErr
	}
	defer file.Close()
	return textfile.ReadAll(file, workflow.MaxFileBytes)
}

// A diskReader confines paths to the repository, so that a symbolic link cannot put another
// file's lines into diagnostics. That costs a system call for each path segment, so it keeps
// the last directory open for the next file.
type diskReader struct {
	root, dir string
	openDir   *os.Root // nil if dir could not be opened
}

func (r *diskReader) openFile(root, file string) (*os.File, error) {
	if dir := path.Dir(file); root != r.root || dir != r.dir {
		r.close()
		*r = diskReader{root: root, dir: dir}
		if repository, err := os.OpenRoot(root); err == nil {
			r.openDir, _ = repository.OpenRoot(dir)
			repository.Close()
		}
	}
	if r.openDir != nil {
		// O_NONBLOCK keeps a named pipe from blocking the call.
		if f, err := r.openDir.OpenFile(path.Base(file), os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			return f, nil
		}
	}
	return os.OpenInRoot(root, file) // follows a link to another directory, or reports the error
}

func (r *diskReader) close() {
	if r.openDir != nil {
		r.openDir.Close()
	}
}

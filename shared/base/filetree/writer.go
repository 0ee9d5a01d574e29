package filetree

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// A Writer creates entries under a directory. It never replaces a file.
type Writer struct {
	dirs   dirCache
	buffer []byte
}

// NewWriter returns a writer into root, which it does not close.
func NewWriter(root *os.Root) *Writer {
	return &Writer{dirs: dirCache{root: root, createsDirs: true}, buffer: make([]byte, 64<<10)}
}

// Close closes the directory of the last entry.
func (w *Writer) Close() { w.dirs.close() }

// WriteEntry creates entry. For a link, content is ignored.
func (w *Writer) WriteEntry(entry Entry, content io.Reader) error {
	dir, name, err := w.dirs.openParent(entry.Path)
	if err != nil {
		return err
	}
	if entry.Kind == Link {
		return createLink(dir, name, entry.Target)
	}
	mode := fs.FileMode(0o644)
	if entry.Kind == Executable {
		mode = 0o755
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	// Hiding the ReadFrom method makes CopyBuffer use w.buffer.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, w.buffer)
	return errors.Join(err, file.Close())
}

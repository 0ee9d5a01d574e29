package filetree

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// ListFiles returns the sorted paths of all entries under root except directories. It follows
// no link. If shouldSkip is non-nil, it omits each path for which that returns true.
func ListFiles(root *os.Root, shouldSkip func(path string, isDir bool) bool) ([]string, error) {
	var paths []string
	err := fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case IsNotExist(err) && path != ".": // removed since its parent was read
		case err != nil || path == ".":
			return err
		case shouldSkip != nil && shouldSkip(path, entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !utf8.ValidString(path):
			return &UnsafeError{path, reasonInvalidUTF8}
		case !entry.IsDir():
			paths = append(paths, path)
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

// A Scanner reads files from disk into a [Tree].
type Scanner struct {
	// Executables, which is sorted, replaces file modes on Windows.
	Executables []string
	// WrittenTree is the tree that a [Writer] wrote, if one did. A link that it stored as a regular file is read as a link.
	WrittenTree Tree
	// CachedSum, if non-nil, may return the hash of a regular file, which is then not read.
	CachedSum func(path string, info fs.FileInfo) (sum string, ok bool)
	// CopyTo, if non-nil, receives exactly the bytes that are hashed.
	CopyTo *Writer
	// Tee, if non-nil, returns a writer that also receives the hashed bytes of a regular file.
	Tee func(Entry) io.Writer
	// SkipMissing omits missing and unsafe files, for a directory that other processes are modifying.
	SkipMissing bool
}

// ReadTree returns the tree of the sorted paths under root. A special file is an *[UnsafeError].
func (s Scanner) ReadTree(root *os.Root, paths []string) (Tree, error) {
	dirs := dirCache{root: root}
	defer dirs.close()
	buffer := make([]byte, 32<<10)
	tree := make(Tree, 0, len(paths))
	for _, path := range paths {
		entry, err := s.readEntry(&dirs, path, buffer)
		if err == nil {
			tree = append(tree, entry)
		} else if !s.SkipMissing || !IsNotExist(err) && !errors.As(err, new(*UnsafeError)) {
			return nil, err
		}
	}
	return tree, nil
}

func (s Scanner) readEntry(dirs *dirCache, path string, buffer []byte) (Entry, error) {
	dir, name, err := dirs.openParent(path)
	if err != nil {
		return Entry{}, err
	}
	info, err := dir.Lstat(name)
	switch {
	case err != nil:
		return Entry{}, err
	case !utf8.ValidString(path):
		return Entry{}, &UnsafeError{path, reasonInvalidUTF8}
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := dir.Readlink(name)
		if err != nil {
			return Entry{}, err
		}
		return s.copyLink(NewLink(path, filepath.ToSlash(target)))
	case !info.Mode().IsRegular():
		return Entry{}, &UnsafeError{path, "is neither a file nor a link"}
	}
	if link, ok := s.readLinkPlaceholder(dir, name, path); ok {
		return s.copyLink(link)
	}
	entry := Entry{Path: path, Kind: File, Size: info.Size()}
	if isExecutable(info, path, s.Executables) {
		entry.Kind = Executable
	}
	if s.CachedSum != nil {
		if sum, ok := s.CachedSum(path, info); ok {
			entry.Sum = sum
			return entry, nil
		}
	}
	entry.Sum, err = s.hashFile(dir, name, entry, buffer)
	return entry, err
}

// copyLink writes link to s.CopyTo, if that is set, and returns link.
func (s Scanner) copyLink(link Entry) (Entry, error) {
	if s.CopyTo == nil {
		return link, nil
	}
	return link, s.CopyTo.WriteEntry(link, nil)
}

func (s Scanner) hashFile(dir *os.Root, name string, entry Entry, buffer []byte) (sum string, err error) {
	file, err := OpenRegularFile(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	content := io.TeeReader(file, hash)
	if s.Tee != nil {
		content = io.TeeReader(content, s.Tee(entry))
	}
	if s.CopyTo != nil {
		err = s.CopyTo.WriteEntry(entry, content)
	} else {
		// Hiding the ReadFrom method makes CopyBuffer use buffer.
		_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, content, buffer)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}

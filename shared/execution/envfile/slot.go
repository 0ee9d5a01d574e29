package envfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// slot is a directory that is reused by consecutive steps.
type slot struct {
	parent  *os.Root
	name    string
	dir     *os.Root
	dirFile *os.File
	info    fs.FileInfo
	files   map[string]*heldFile // the files that are unmodified
}

// heldFile is kept open, so that its inode is not reused and a lease can be requested on it.
type heldFile struct {
	file *os.File
	info fs.FileInfo
}

func newSlot(parent *os.Root) (_ *slot, err error) {
	s := &slot{parent: parent, name: generateSlotName(), files: map[string]*heldFile{}}
	if err := parent.Mkdir(s.name, 0o755); err != nil {
		return nil, err
	}
	if s.dir, err = parent.OpenRoot(s.name); err != nil {
		return nil, err
	}
	if s.dirFile, err = s.dir.Open("."); err == nil {
		s.info, err = s.dirFile.Stat()
	}
	if err != nil {
		s.removeSlot()
		return nil, err
	}
	return s, nil
}

// isAtPath reports whether the slot's name still refers to its unmodified directory.
func (s *slot) isAtPath() bool { return statIfUnchanged(s.parent, s.name, s.info) != nil }

// statIfUnchanged returns the file's information if its identity and mode equal original's, and otherwise nil.
func statIfUnchanged(dir *os.Root, name string, original fs.FileInfo) fs.FileInfo {
	if current, err := dir.Lstat(name); err == nil && os.SameFile(original, current) && original.Mode() == current.Mode() {
		return current
	}
	return nil
}

// createFiles creates the files that could not be reused.
func (s *slot) createFiles() error {
	for _, k := range Kinds {
		if err := s.createFile(k.Property()); err != nil {
			return err
		}
	}
	return nil
}

func (s *slot) createFile(name string) error {
	if s.files[name] != nil {
		return nil
	}
	file, err := s.dir.OpenFile(name, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if !reuseFiles {
		return file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.files[name] = &heldFile{file, info}
	return nil
}

// writeFile truncates afterwards, because ext4 flushes a file to disk when it is emptied and rewritten.
func (s *slot) writeFile(name, text string) error {
	if err := s.createFile(name); err != nil {
		return err
	}
	file, err := s.dir.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Truncate(int64(len(text))), file.Close())
}

// revokePaths renames the directory, so that the step's background processes cannot open its files by path. It
// then closes every file that was written, replaced, or is still open elsewhere.
func (s *slot) revokePaths() (reusable bool) {
	if next := generateSlotName(); reuseFiles && s.parent.Rename(s.name, next) == nil {
		s.name, reusable = next, true
	}
	for name, held := range s.files {
		// The lease is checked first, so that no write can occur between the two checks.
		if reusable && isOpenExclusively(held.file) {
			current := statIfUnchanged(s.dir, name, held.info)
			if current != nil && getLinkCount(current) == 1 && (current.Size() == 0 || strings.HasPrefix(name, scriptName)) {
				continue
			}
		}
		held.file.Close()
		delete(s.files, name)
	}
	return reusable
}

// removeUnheldFiles removes every entry that is not in s.files.
func (s *slot) removeUnheldFiles() error {
	if _, err := s.dirFile.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := s.dirFile.Readdirnames(-1)
	for _, name := range names {
		if s.files[name] == nil {
			err = errors.Join(err, s.dir.RemoveAll(name))
		}
	}
	return err
}

func (s *slot) removeSlot() {
	for _, held := range s.files {
		held.file.Close()
	}
	s.dirFile.Close()
	s.dir.Close()
	_ = s.parent.RemoveAll(s.name) // anything left is removed with the job's directory
}

const scriptName = "script"

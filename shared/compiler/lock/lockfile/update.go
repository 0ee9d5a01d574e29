package lockfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"github.com/gha-project/gha/shared/base/atomicfile"
	"github.com/gha-project/gha/shared/base/textfile"
)

const (
	// mutexPath exists only during an update. gha.lock cannot carry the lock, because each update replaces it.
	mutexPath        = ".gha.lock.mutex"
	lockPollInterval = 10 * time.Millisecond
	maxFileSize      = 1 << 20
)

// Update reads the gha.lock in dir, calls modify with its pins, and atomically replaces it. It excludes
// other updates meanwhile. A missing file has no pins; with replaceInvalid, so has an invalid one.
func Update(ctx context.Context, dir string, replaceInvalid bool, modify func(Pins)) error {
	unlock, err := lockMutexFile(ctx, filepath.Join(dir, mutexPath))
	if err != nil {
		return err
	}
	defer unlock()
	path := filepath.Join(dir, Path)
	if err := checkRegularOrMissing(path); err != nil {
		return err
	}
	pins, err := readPins(path)
	if errors.Is(err, fs.ErrNotExist) || err != nil && replaceInvalid {
		pins = Pins{}
	} else if err != nil {
		return err
	}
	modify(pins)
	content, err := pins.Format()
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(path, content, 0o666)
}

func readPins(path string) (Pins, error) {
	text, err := textfile.ReadFile(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// checkRegularOrMissing rejects a symbolic link, with which a repository could redirect a write to any file.
func checkRegularOrMissing(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", filepath.Base(path))
	}
	return nil
}

// lockMutexFile creates and locks the file at path. unlock removes it.
func lockMutexFile(ctx context.Context, path string) (unlock func(), err error) {
	for {
		if err := checkRegularOrMissing(path); err != nil {
			return nil, err
		}
		lock := flock.New(path)
		if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
			return nil, err
		}
		lockedInfo, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		// The previous owner may have removed the file between our open and our lock.
		if currentInfo, err := os.Lstat(path); err != nil || !os.SameFile(lockedInfo, currentInfo) {
			lock.Close()
			continue
		}
		return func() {
			if runtime.GOOS == "windows" { // an open file cannot be removed there, so the last user removes it
				lock.Close()
			}
			os.Remove(path)
			lock.Close()
		}, nil
	}
}

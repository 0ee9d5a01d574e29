// Package tempdir creates temporary directories that are removed even if their process is killed.
//
// A process holds a lock on each of its directories, so an unlocked one is stale. [New] and [ClaimForKey] first [RemoveStale]
// the stale directories from their base directory.
package tempdir

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A generated name is namePrefix and a multiple of nameFactor with nameDigits digits, more than [CreatePersistent] produces.
// So a sweep matches neither a kept directory nor one that a user named after a run ID or a timestamp.
const (
	namePrefix = "gha-"
	nameDigits = 15
	nameFactor = 99_991
)

// staleAge is the age at which a directory is stale where locks are unreliable. No job runs that long.
const staleAge = 7 * 24 * time.Hour

var (
	// ErrBusy means that a live process holds the directory.
	ErrBusy = errors.New("the directory is in use")

	errNotOwned = errors.New("not a directory of this user")
)

// A Dir is a locked directory. No other process claims or sweeps it until it is released.
type Dir struct {
	Path string
	lock io.Closer
}

func derivePath(base, key string) string {
	sum := sha256.Sum256(fmt.Append(nil, os.Getuid(), " ", key))
	const first, count = 2e9, 8e9
	return filepath.Join(base, fmt.Sprint(namePrefix, nameFactor*(first+binary.BigEndian.Uint64(sum[:])%count)))
}

// isGeneratedName reports whether [derivePath] can return name.
func isGeneratedName(name string) bool {
	text, ok := strings.CutPrefix(name, namePrefix)
	number, err := strconv.ParseUint(text, 10, 64)
	return ok && err == nil && len(text) == nameDigits && number%nameFactor == 0
}

// New creates a directory with a random name under base, creating base if necessary.
func New(base string) (*Dir, error) {
	RemoveStale(base)
	if err := os.MkdirAll(base, 0o700); err != nil {
		return nil, err
	}
	for {
		path := derivePath(base, rand.Text())
		if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		switch d, err := LockExisting(path); {
		case errors.Is(err, ErrBusy), errors.Is(err, fs.ErrNotExist): // a concurrent sweep took it
		case err != nil:
			return &Dir{Path: path}, nil // this file system has no locks or no owners
		default:
			return d, nil
		}
	}
}

// ClaimForKey returns an empty directory under base whose path is derived from key, which identifies a job. If that path
// is in use or cannot be emptied, it returns a [New] directory.
//
// Cached files may contain their absolute path, as a Python virtual environment does, so a job gets the same path
// in every run. Paths are not shared between jobs: a restored environment would point into another job's
// directory.
func ClaimForKey(base, key string) (*Dir, error) {
	RemoveStale(base)
	path := derivePath(base, key)
	mkdirErr := os.Mkdir(path, 0o700)
	if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
		return nil, mkdirErr
	}
	d, err := LockExisting(path)
	switch {
	case errors.Is(err, errNotOwned) && mkdirErr != nil:
		// Another path would be unsafe: restored files would still point into this directory.
		return nil, fmt.Errorf("the job's directory %s exists and is %w: remove it, or set run.work-dir", path, err)
	case mkdirErr == nil && (errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errNotOwned)):
		_ = os.Remove(path) // without locks or owners, it could not be distinguished from a stale one
	case err == nil && d.removeContents() == nil:
		return d, nil
	case err == nil:
		d.Release()
	}
	return New(base)
}

// Lock waits until no other process holds the directory for key, and locks it. If locking is impossible, it
// returns a [New] directory, which excludes no other process.
func Lock(ctx context.Context, base, key string) (*Dir, error) {
	for path := derivePath(base, key); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if d, err := LockExisting(path); err == nil {
			return d, nil
		} else if !errors.Is(err, ErrBusy) && !errors.Is(err, fs.ErrNotExist) {
			return New(base)
		}
	}
	return nil, ctx.Err()
}

// CreatePersistent creates a directory that is never claimed or swept.
func CreatePersistent(base string) (string, error) { return os.MkdirTemp(base, namePrefix) }

var sweepOnce sync.Map // of *sync.Once, by base

// RemoveStale removes this user's unlocked directories under base. It runs once for each base in a process, and ignores
// failures, which the next process retries.
func RemoveStale(base string) {
	once, _ := sweepOnce.LoadOrStore(base, new(sync.Once))
	once.(*sync.Once).Do(func() {
		entries, _ := os.ReadDir(base) // there may be none yet
		isRemoteBase := isRemote(base)
		for _, entry := range entries {
			if isGeneratedName(entry.Name()) {
				removeIfStale(filepath.Join(base, entry.Name()), isRemoteBase)
			}
		}
	})
}

// removeIfStale also requires staleAge on a remote file system, where a lock is not visible to other machines.
func removeIfStale(path string, isRemoteBase bool) {
	info, err := os.Lstat(path)
	isStale := err == nil && time.Since(info.ModTime()) > staleAge
	if isRemoteBase && !isStale {
		return
	}
	if d, err := LockExisting(path); err == nil {
		d.Discard()
	} else if errors.Is(err, errors.ErrUnsupported) && isStale {
		_ = RemoveAll(path)
	}
}

// LockExisting locks an existing directory. It returns [ErrBusy] if another process holds it.
func LockExisting(path string) (*Dir, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || !strings.HasPrefix(filepath.Base(path), namePrefix) {
		return nil, errNotOwned
	}
	held, err := lockDir(path, info)
	if err != nil {
		return nil, err
	}
	return &Dir{path, held}, nil
}

func (d *Dir) removeContents() error {
	if err := os.Chmod(d.Path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(d.Path)
	for _, entry := range entries {
		err = errors.Join(err, RemoveAll(filepath.Join(d.Path, entry.Name())))
	}
	return err
}

// Release unlocks the directory.
func (d *Dir) Release() {
	if d.lock != nil {
		d.lock.Close()
	}
}

// Remove removes the directory and releases it.
func (d *Dir) Remove() error {
	defer d.Release()
	return RemoveAll(d.Path)
}

// Discard is [Dir.Remove] for callers that leave a failure to the next sweep.
func (d *Dir) Discard() { _ = d.Remove() }

// RemoveAll also removes directories that a step made read-only, as Go's module cache does.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // if this fails, so does the removal below
		}
		return nil
	})
	for deadline := time.Now().Add(removalTimeout); ; time.Sleep(100 * time.Millisecond) {
		if err := os.RemoveAll(dir); err == nil || !time.Now().Before(deadline) {
			return err
		}
	}
}

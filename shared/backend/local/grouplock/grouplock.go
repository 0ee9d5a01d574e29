// Package grouplock keeps the runs of different processes out of the same concurrency group.
//
// Each group is a file lock, so the operating system releases it when its process dies. A
// process holds a lock once for all its jobs; package scheduler orders those among themselves.
// [Locker.Acquire] takes all the locks of a request or none, which prevents deadlocks.
//
// cancel-in-progress is cooperative: a waiting process writes a request that the other
// processes poll for. No process is ever signalled.
package grouplock

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/gha-project/gha/shared/base/atomicfile"
	"github.com/gha-project/gha/shared/execution/scheduler"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	pollInterval = 100 * time.Millisecond

	// A group has three files, which exist only while it is in use.
	lockSuffix   = ".lock"
	ownerSuffix  = ".owner"  // describes the process that holds the lock
	cancelSuffix = ".cancel" // the latest cancellation request
)

// Options configure a [Locker].
type Options struct {
	Dir string // shared by all the runs of one user
	// Owner describes this process to the others, as in "process 12 in /src/app".
	Owner string
	// IdentifyRepository returns the identity that the runs of one repository have in common.
	IdentifyRepository func(*stream.Event) string
	// Logf reports what a request is waiting for.
	Logf func(format string, args ...any)
}

// A Locker implements [scheduler.GroupLocker] for one run.
type Locker struct {
	options Options
	id      string // prefix of the cancellation requests that this locker writes

	mu           sync.Mutex
	held         map[string]*heldLock // by base path
	lastConflict conflict             // so that the rows of a matrix report one wait once
}

type heldLock struct {
	file     *flock.Flock
	refCount int
}

// A conflict is a group that another process holds.
type conflict struct{ description, owner string }

// A group is one lock of a request.
type group struct{ basePath, description string }

// New returns a locker. It touches no file before its first request.
func New(options Options) *Locker {
	return &Locker{options: options, id: rand.Text(), held: map[string]*heldLock{}}
}

// Acquire implements [scheduler.GroupLocker].
func (l *Locker) Acquire(ctx context.Context, request scheduler.GroupRequest, onWait func()) (_ context.Context, release func(), _ error) {
	repository := l.options.IdentifyRepository(request.Event)
	var groups []group
	for _, concurrency := range request.Entered {
		groups = append(groups, l.newGroup(repository, concurrency.Group))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	for _, entered := range groups {
		go l.watchCancelRequests(ctx, entered, readFile(entered.basePath+cancelSuffix), cancel)
	}
	for _, name := range request.Reserved {
		groups = append(groups, l.newGroup(repository, name))
	}
	if request.HasUnknownGroups {
		groups = append(groups, group{l.buildPath(repository, "unknown"), "the concurrency groups that depend on job outputs"})
	}

	blocker, err := l.tryLockAll(ctx, groups)
	if blocker != nil {
		onWait()
		for i, concurrency := range request.Entered {
			if concurrency.CancelInProgress && err == nil {
				err = atomicfile.WriteFile(groups[i].basePath+cancelSuffix, []byte(l.id+rand.Text()), 0o600)
			}
		}
	}
	for blocker != nil && err == nil {
		l.reportConflict(*blocker)
		select {
		case <-time.After(pollInterval):
			blocker, err = l.tryLockAll(ctx, groups)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		defer cancel(nil)
		if cause := context.Cause(ctx); cause != nil {
			return ctx, nil, cause
		}
		return ctx, nil, stream.NewFailure(stream.ReasonOutage, "lock %s: %w", groups[0].description, err)
	}
	return ctx, func() { cancel(nil); l.unlockAll(groups) }, nil
}

func (l *Locker) newGroup(repository, name string) group {
	return group{l.buildPath(repository, "group:"+strings.ToLower(name)), fmt.Sprintf("concurrency group %q", name)}
}

func (l *Locker) buildPath(repository, key string) string {
	return filepath.Join(l.options.Dir, fmt.Sprintf("%x", sha256.Sum256([]byte(repository+"\x00"+key))))
}

func (l *Locker) reportConflict(blocker conflict) {
	l.mu.Lock()
	isNew := l.lastConflict != blocker
	l.lastConflict = blocker
	l.mu.Unlock()
	if isNew {
		l.options.Logf("waiting for %s, held by %s", blocker.description, blocker.owner)
	}
}

// lockDir excludes other processes from creating or removing lock files. Without
// it, two of them could lock different files that have had the same path.
func (l *Locker) lockDir(ctx context.Context) (*flock.Flock, error) {
	if l.options.Dir == "" {
		return nil, errors.New("there is no user cache directory for the lock file: set HOME or XDG_CACHE_HOME")
	}
	if err := os.MkdirAll(l.options.Dir, 0o700); err != nil {
		return nil, err
	}
	guard := flock.New(filepath.Join(l.options.Dir, "directory.lock"))
	_, err := guard.TryLockContext(ctx, time.Millisecond)
	return guard, err
}

// tryLockAll locks every one of groups, or locks none and returns the first conflict.
func (l *Locker) tryLockAll(ctx context.Context, groups []group) (*conflict, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	guard, err := l.lockDir(ctx)
	if err != nil {
		return nil, err
	}
	defer guard.Close()
	for i, g := range groups {
		if locked, err := l.tryLock(g); !locked {
			l.dropReferences(groups[:i], true)
			if err != nil {
				return nil, err
			}
			return &conflict{g.description, readFile(g.basePath + ownerSuffix)}, nil
		}
	}
	return nil, nil
}

func (l *Locker) tryLock(g group) (bool, error) {
	if l.held[g.basePath] == nil {
		file := flock.New(g.basePath + lockSuffix)
		if locked, err := file.TryLock(); !locked {
			return false, err
		}
		_ = os.WriteFile(g.basePath+ownerSuffix, []byte(l.options.Owner), 0o600) // it is only for a message
		l.held[g.basePath] = &heldLock{file: file}
	}
	l.held[g.basePath].refCount++
	return true, nil
}

func (l *Locker) unlockAll(groups []group) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	guard, err := l.lockDir(ctx)
	if err == nil {
		defer guard.Close()
	}
	l.dropReferences(groups, err == nil)
}

// dropReferences releases each lock that has no other user. removeFiles requires [Locker.lockDir].
func (l *Locker) dropReferences(groups []group, removeFiles bool) {
	for _, g := range groups {
		lock := l.held[g.basePath]
		lock.refCount--
		if lock.refCount > 0 {
			continue
		}
		delete(l.held, g.basePath)
		lock.file.Close()
		if removeFiles {
			for _, suffix := range []string{lockSuffix, ownerSuffix, cancelSuffix} {
				os.Remove(g.basePath + suffix)
			}
		}
	}
}

// watchCancelRequests calls cancel when another process writes a request other than initialRequest.
func (l *Locker) watchCancelRequests(ctx context.Context, g group, initialRequest string, cancel context.CancelCauseFunc) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if request := readFile(g.basePath + cancelSuffix); request != "" && request != initialRequest && !strings.HasPrefix(request, l.id) {
			cancel(stream.NewCancellation(stream.ReasonSuperseded, "superseded by a newer run in %s", g.description))
		}
	}
}

// readFile returns the content of path, or "" if it cannot be read.
func readFile(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

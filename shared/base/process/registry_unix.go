//go:build linux || darwin

package process

import (
	"errors"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	tagBits = 20
	maxTag  = 1<<tagBits - 1
)

// registry has the steps of all groups, because orphans are reparented to the program, not to a group.
var registry = stepRegistry{byTag: map[uint64]*step{}, bySession: map[int]*step{}}

// stepRegistry maps a process to its step: by an inherited tag, or by its session if the tag was lost.
type stepRegistry struct {
	mu        sync.Mutex
	lastTag   uint64
	byTag     map[uint64]*step
	bySession map[int]*step
}

func (r *stepRegistry) startProcess(s *step, path string, args []string, attr *syscall.ProcAttr) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.byTag) == maxTag {
		return errors.New("too many processes in running jobs")
	}
	for s.tag == 0 || r.byTag[s.tag] != nil {
		r.lastTag = r.lastTag%maxTag + 1
		s.tag = r.lastTag
	}
	if s.pid, err = spawnProcess(path, args, attr, s.tag); err == nil {
		r.byTag[s.tag], r.bySession[s.pid] = s, s
	}
	return err
}

// reapMain reaps the step's main process if it has exited.
func (r *stepRegistry) reapMain(s *step) (status unix.WaitStatus, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := unix.Wait4(s.pid, &status, unix.WNOHANG, nil)
	if pid == 0 || errors.Is(err, unix.EINTR) {
		return 0, nil
	}
	s.exited.Store(true)
	if errors.Is(unix.Kill(-s.pid, 0), unix.ESRCH) {
		delete(r.bySession, s.pid) // the PID can now be reused
	}
	return status, err
}

func (r *stepRegistry) findOwner(pid int) *step {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.findOwnerLocked(pid)
}

func (r *stepRegistry) findOwnerLocked(pid int) *step {
	session, err := unix.Getsid(pid)
	if own, _ := unix.Getsid(0); err != nil || session == own {
		return nil
	}
	leader := r.bySession[session]
	if leader != nil && !leader.exited.Load() {
		return leader
	}
	if s := r.byTag[readTag(pid)]; s != nil {
		return s
	}
	if pid == session {
		return nil // an unrelated process reuses the PID of an exited main process
	}
	return leader
}

// hasLiveProcesses reports whether the steps have any process. It is much cheaper than listStepProcesses.
func hasLiveProcesses(steps []*step) bool {
	running := slices.ContainsFunc(steps, func(s *step) bool { return !s.exited.Load() })
	return running || len(steps) > 0 && hasOrphans(steps)
}

func releaseSteps(steps []*step) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	for _, s := range steps {
		delete(registry.byTag, s.tag)
		if registry.bySession[s.pid] == s {
			delete(registry.bySession, s.pid)
		}
	}
	if len(registry.byTag) == 0 {
		stopWatchdog()
	}
}

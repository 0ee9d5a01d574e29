package process

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A step's tag is stored in the soft limit on file locks. Linux has not enforced that limit since 2.4, every
// descendant inherits it regardless of its session, environment and descriptors, and any process can read it.
//
// The value is tagMark and three slots. A gha that runs inside a job preserves the used slots and takes the next,
// so the outer gha still recognizes those processes.
const (
	tagMark   = 1 << (3 * tagBits)
	firstSlot = 2 * tagBits
)

type tagScheme struct {
	inherited unix.Rlimit
	base      uint64
	shift     int
}

var getTagScheme = sync.OnceValue(func() tagScheme {
	s := tagScheme{base: tagMark, shift: firstSlot}
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &s.inherited) // fails only for unknown resources
	if outer := s.inherited.Cur; outer/tagMark == 1 {
		for s.shift > 0 && outer>>s.shift&maxTag != 0 {
			s.shift -= tagBits
		}
		s.base = outer &^ (maxTag << s.shift)
	}
	return s
})

// spawnProcess starts a process with tag. Limits are shared by all threads, so the caller must hold the registry's
// lock. Where the limit cannot be set, as in some sandboxes, steps are identified only by session.
func spawnProcess(path string, args []string, attr *syscall.ProcAttr, tag uint64) (pid int, err error) {
	adoptOrphans()
	defer markForWatchdog()()
	s := getTagScheme()
	if unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: s.base | tag<<s.shift, Max: s.inherited.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &s.inherited) }()
	}
	attr.Sys = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return syscall.ForkExec(path, args, attr)
}

// StartUnmarked starts a process that must not be attributed to a step. With a plain cmd.Start, it would inherit
// the tag and the watchdog's mark of a step that is starting concurrently.
func StartUnmarked(cmd *exec.Cmd) error {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	return cmd.Start()
}

// readTag returns the tag that we gave to a process or its ancestor, or zero.
func readTag(pid int) uint64 {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil {
		// The call is refused for setgid programs such as ssh-agent; the file is not.
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
		_, row, _ := strings.Cut(string(text), "Max file locks")
		soft, _, _ := strings.Cut(strings.TrimSpace(row), " ")
		limit.Cur, _ = strconv.ParseUint(soft, 10, 64)
	}
	s := getTagScheme()
	if above := s.shift + tagBits; limit.Cur>>above != s.base>>above {
		return 0
	}
	return limit.Cur >> s.shift & maxTag
}

// watchExit returns a descriptor that becomes readable when the process exits.
func watchExit(pid int) (int, error) { return unix.PidfdOpen(pid, 0) }

const ioctlPending = unix.TIOCINQ

func newPipe(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

// enlargePipe raises the pipe's capacity, if the user's quota allows, so that heavy output takes fewer reads.
func enlargePipe(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, chunkSize) }

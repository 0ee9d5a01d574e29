package process

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no subreapers, so the tag is an environment variable with a name specific to this process. A process
// escapes only if it loses its parent, its session and its environment.
func getTagEnvPrefix() string { return "GHA_PROCESS_" + strconv.Itoa(os.Getpid()) + "=" }

func spawnProcess(path string, args []string, attr *syscall.ProcAttr, tag uint64) (pid int, err error) {
	attr.Env = append(slices.Clip(attr.Env), getTagEnvPrefix()+strconv.FormatUint(tag, 10))
	attr.Sys = &syscall.SysProcAttr{Setsid: true}
	return syscall.ForkExec(path, args, attr)
}

func readTag(pid int) uint64 {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	_, rest, _ := bytes.Cut(block, []byte("\x00"+getTagEnvPrefix()))
	value, _, _ := bytes.Cut(rest, []byte{0})
	tag, _ := strconv.ParseUint(string(value), 10, 64)
	return tag
}

func hasOrphans(steps []*step) bool { return len(listStepProcesses(steps)) > 0 }

// reapOrphans has nothing to do: launchd collects them.
func reapOrphans() {}

func canBeRoot(p processInfo) bool { return p.parent == 1 || p.parent == os.Getpid() }

func readProcessTable() (table []processInfo) {
	const zombie = 5 // SZOMB in sys/proc.h
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, row := range rows {
		table = append(table, processInfo{
			pid:     int(row.Proc.P_pid),
			parent:  int(row.Eproc.Ppid),
			group:   int(row.Eproc.Pgid),
			zombie:  row.Proc.P_stat == zombie,
			ignored: uint64(row.Proc.P_sigignore),
		})
	}
	return table
}

// watchExit returns a descriptor that becomes readable when the process exits.
// It is a pipe, because not every macOS can poll a kqueue.
func watchExit(pid int) (int, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return -1, err
	}
	var ends [2]int
	events := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	if _, err = unix.Kevent(queue, events, nil, nil); err == nil {
		err = newPipe(ends[:])
	}
	if err != nil {
		unix.Close(queue)
		return -1, err
	}
	go func() {
		defer unix.Close(ends[1])
		defer unix.Close(queue)
		for {
			if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}()
	return ends[0], nil
}

const ioctlPending = 0x4004667f // FIONREAD in sys/filio.h

func newPipe(fds []int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(fds); err != nil {
		return err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return nil
}

// enlargePipe has nothing to do: pipes grow by themselves.
func enlargePipe(int) {}

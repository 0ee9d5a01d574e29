package process

import (
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// If this program is killed, the kernel kills only each step's main process. The watchdog kills the rest: it is a
// shell that waits for EOF on a pipe from us, and then kills every process with our mark until no new one appears.
const watchdogScript = `read -r _
while found=$(grep -ls "^Max resident set  *$1 " /proc/[0-9]*/limits | cut -d/ -f3); [ "$found" != "$before" ]; do
	before=$found
	kill -KILL $found
done`

// getWatchdogMark returns a value that is inherited like a step's tag, in another limit that Linux does not
// enforce. Tags cannot be used, because they are not unique among gha processes.
var getWatchdogMark = sync.OnceValue(func() uint64 { return 1<<62 | rand.Uint64N(1<<61) })

// watchdog runs while there are steps. The registry's lock guards it.
var watchdog struct{ pid, pipe int }

// markForWatchdog marks the processes that start before done is called. Without a shell, or where the limit cannot
// be set, there is no watchdog.
func markForWatchdog() (done func()) {
	var own unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_RSS, &own)  // fails only for unknown resources
	if watchdog.pid == 0 && os.Getpid() != 1 { // a container ends with its first process
		// Inside another gha's job we carry its mark, which our watchdog must not inherit: it has to outlive us.
		_ = unix.Setrlimit(unix.RLIMIT_RSS, &unix.Rlimit{Cur: own.Max, Max: own.Max})
		startWatchdog()
	}
	_ = unix.Setrlimit(unix.RLIMIT_RSS, &unix.Rlimit{Cur: getWatchdogMark(), Max: own.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_RSS, &own) }
}

func startWatchdog() {
	pipe := make([]int, 2)
	null, err := openDevNull()
	if err != nil || newPipe(pipe) != nil {
		return
	}
	defer unix.Close(pipe[0])
	args := []string{"sh", "-c", watchdogScript, "gha-watchdog", strconv.FormatUint(getWatchdogMark(), 10)}
	pid, err := syscall.ForkExec("/bin/sh", args, &syscall.ProcAttr{
		Dir: "/", Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")},
		Files: []uintptr{uintptr(pipe[0]), null.Fd(), null.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true}, // out of reach of a signal to our group
	})
	if err != nil {
		unix.Close(pipe[1])
		return
	}
	watchdog.pid, watchdog.pipe = pid, pipe[1]
}

func stopWatchdog() {
	if watchdog.pid == 0 {
		return
	}
	_ = unix.Kill(watchdog.pid, unix.SIGKILL)
	_, _ = unix.Wait4(watchdog.pid, nil, 0, nil)
	unix.Close(watchdog.pipe)
	watchdog.pid = 0
}

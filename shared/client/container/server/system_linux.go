package server

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// clearProcessMarks resets the resource limits by which package process identifies a step's descendants. This
// process must outlive a killed runner, and the daemons that the engine starts are shared by all jobs.
func clearProcessMarks() {
	for _, resource := range []int{unix.RLIMIT_LOCKS, unix.RLIMIT_RSS} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			_ = unix.Setrlimit(resource, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
		}
	}
}

func isOwnedByUser(info fs.FileInfo) bool {
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

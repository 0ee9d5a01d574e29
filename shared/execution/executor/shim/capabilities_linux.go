package shim

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// dropAmbientKillCapability prevents steps from inheriting CAP_KILL, which the
// shim has so that it can terminate the processes that they start with sudo.
func dropAmbientKillCapability() {
	_, _, _ = syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_LOWER, unix.CAP_KILL, 0, 0, 0) // fails harmlessly if the shim lacks the capability
}

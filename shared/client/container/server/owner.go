package server

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// An owner identifies a process uniquely: a PID is reused, but not with the same start time.
type owner struct{ bootID, namespace, pid, startTime string }

func getCurrentOwner() owner {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	pid := strconv.Itoa(os.Getpid())
	return owner{strings.TrimSpace(string(bootID)), namespace, pid, readStartTime(pid)}
}

func (o owner) String() string { return o.bootID + " " + o.namespace + " " + o.pid + " " + o.startTime }

// hasOwnerExited reports whether the process that label identifies has exited. A process that cannot be inspected
// counts as running.
func hasOwnerExited(label string, self owner) bool {
	fields := strings.Fields(label)
	if len(fields) != 4 || self.bootID == "" {
		return false
	}
	o := owner{fields[0], fields[1], fields[2], fields[3]}
	return o.bootID != self.bootID || o.namespace == self.namespace && readStartTime(o.pid) != o.startTime
}

// readStartTime returns the start time of pid, or "" if the process has exited.
func readStartTime(pid string) string {
	// Field indexes after the command name; see proc_pid_stat(5).
	const stateField, startTimeField = 0, 19
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTimeField || fields[stateField] == "Z" {
		return ""
	}
	return fields[startTimeField]
}

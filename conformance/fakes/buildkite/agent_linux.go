package buildkite

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// newProcessAttributes keeps an agent from outliving a test that crashes or times out.
func newProcessAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// listDescendants returns the descendants of the process pid, parents first.
func listDescendants(pid int) (found []*os.Process) {
	children := map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		status, _ := os.ReadFile(file) // the process may have exited
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		line, _, _ := strings.Cut(rest, "\n")
		parent, _ := strconv.Atoi(line)
		child, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		children[parent] = append(children[parent], child)
	}
	for queue := children[pid]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if p, err := os.FindProcess(queue[0]); err == nil {
			found = append(found, p)
		}
	}
	return found
}

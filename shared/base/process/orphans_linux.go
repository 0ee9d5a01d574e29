package process

import (
	"bytes"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// reapInterval limits how often orphans are searched for during a series of short steps.
const reapInterval = 20 * time.Millisecond

// adoptOrphans makes this process a subreaper. Each process of a step is then its main process, an orphan that we
// adopted, or a descendant of those.
var adoptOrphans = sync.OnceFunc(func() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // in every kernel since 3.4
	go func() {
		exits := make(chan os.Signal, 1)
		signal.Notify(exits, unix.SIGCHLD)
		for {
			time.Sleep(reapInterval)
			reapOrphans()
			<-exits
		}
	}()
})

// getChildrenPath returns the file that lists the children of the main thread, to which the kernel reparents all
// orphans.
func getChildrenPath() string { return "/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children" }

// listChildren returns the adopted orphans, and some of the processes that we started.
func listChildren() (pids []int) {
	list, err := os.ReadFile(getChildrenPath())
	if err != nil { // a kernel without CONFIG_PROC_CHILDREN
		for _, p := range readProcessTable() {
			if canBeRoot(p) {
				pids = append(pids, p.pid)
			}
		}
	}
	for field := range strings.FieldsSeq(string(list)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// hasOrphans holds the registry's lock, because concurrent reaping could make the kernel omit a child from the
// list.
func hasOrphans(steps []*step) bool {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	return slices.ContainsFunc(listChildren(), func(pid int) bool {
		return slices.Contains(steps, registry.findOwnerLocked(pid))
	})
}

// reapOrphans reaps the steps' exited orphans, but no child that other code waits for.
func reapOrphans() {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	for _, pid := range listChildren() {
		if s := registry.findOwnerLocked(pid); s != nil && (pid != s.pid || s.exited.Load()) {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}

func canBeRoot(p processInfo) bool { return p.parent == os.Getpid() }

func readProcessTable() (table []processInfo) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, ok := readProcessInfo(pid); ok {
				table = append(table, p)
			}
		}
	}
	return table
}

func readProcessInfo(pid int) (p processInfo, ok bool) {
	// Field indexes after the command name, which may contain any character; see proc_pid_stat(5).
	const state, parent, group, threads, ignored = 0, 1, 2, 17, 30
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= ignored {
		return p, false
	}
	p = processInfo{pid: pid, zombie: fields[state] == "Z" && fields[threads] == "1"}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.group, _ = strconv.Atoi(fields[group])
	p.ignored, _ = strconv.ParseUint(fields[ignored], 10, 64)
	return p, true
}

//go:build linux || darwin

package process

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// processInfo is a row of the system's process table.
type processInfo struct {
	pid, parent, group int
	zombie             bool
	ignored            uint64 // bit n-1 is signal n
}

func (p processInfo) ignoresSignal(sig unix.Signal) bool { return p.ignored&(1<<(sig-1)) != 0 }

// listStepProcesses returns the processes that the steps started, directly or indirectly.
func listStepProcesses(steps []*step) []processInfo {
	var found []processInfo
	children := map[int][]processInfo{}
	for _, p := range readProcessTable() {
		if canBeRoot(p) && slices.Contains(steps, registry.findOwner(p.pid)) {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
		delete(children, found[i].pid)
	}
	return found
}

// signalGroups signals whole process groups, so that a concurrent fork cannot escape. A group never spans
// sessions, so it contains no process of another step.
func signalGroups(procs []processInfo, sig unix.Signal) {
	done := map[int]bool{}
	for _, p := range procs {
		if !done[p.group] && p.group > 1 {
			done[p.group] = true
			_ = unix.Kill(-p.group, sig) // it may have exited
		}
	}
}

// killSteps kills the steps' processes and waits until they have exited.
func killSteps(steps []*step) error {
	var remaining []processInfo
	pollUntil(killTimeout, func() bool {
		remaining = nil
		if !hasLiveProcesses(steps) {
			return true
		}
		reapOrphans()
		remaining = listStepProcesses(steps)
		signalGroups(remaining, unix.SIGKILL)
		return !slices.ContainsFunc(remaining, isKillable) && slices.ContainsFunc(remaining, isUnkillable)
	})
	var survivors []int
	for _, p := range remaining {
		if !p.zombie {
			survivors = append(survivors, p.pid)
		}
	}
	if survivors != nil {
		return fmt.Errorf("could not kill processes %v: they belong to another user or are stuck", survivors)
	}
	return nil
}

// isUnkillable reports whether p belongs to another user, as after sudo.
func isUnkillable(p processInfo) bool { return errors.Is(unix.Kill(p.pid, 0), unix.EPERM) }

func isKillable(p processInfo) bool { return !p.zombie && !isUnkillable(p) }

//go:build linux || darwin

package process

import (
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// step is the processes of one Run call: a main process, which is a session leader, and its descendants.
type step struct {
	pid    int
	tag    uint64
	exited atomic.Bool
	output *output
}

// NormalizeEnvName returns the canonical form of a variable's name. On Unix that is the name itself.
func NormalizeEnvName(name string) string { return name }

func startStep(path string, c Command) (*step, error) {
	stdin, err := openDevNull()
	if err != nil {
		return nil, err
	}
	out, err := newOutput(c)
	if err != nil {
		return nil, err
	}
	s := &step{output: out}
	// A program that was just written fails with ETXTBSY while another goroutine's child, between its fork and its
	// exec, holds a copy of the descriptor.
	pollUntil(2*time.Second, func() bool {
		err = registry.startProcess(s, path, c.Args, &syscall.ProcAttr{
			Dir:   c.Dir,
			Env:   c.Env,
			Files: []uintptr{stdin.Fd(), uintptr(out.stdout.w), uintptr(out.stderr.w)},
		})
		return !errors.Is(err, unix.ETXTBSY)
	})
	if err != nil {
		out.close()
		return nil, err
	}
	return s, nil
}

// waitForExit delivers output until the main process has exited.
func (s *step) waitForExit() (exitCode int, err error) {
	timeout := -time.Millisecond
	exit, err := watchExit(s.pid)
	if err == nil {
		defer unix.Close(exit)
	} else {
		exit, timeout = -1, 5*time.Millisecond
	}
	var status unix.WaitStatus
	for !s.exited.Load() {
		if s.output.pollOutput(exit, timeout) || exit < 0 {
			status, err = registry.reapMain(s)
		}
	}
	// Keeping our write ends open until now saves two wake-ups for each step.
	s.output.closeWriters()
	s.output.pollOutput(-1, 0)
	if !s.output.isFinished() {
		s.output.flush()
	}
	if status.Signaled() {
		return 128 + int(status.Signal()), err
	}
	return status.ExitStatus(), err
}

// terminateTree sends SIGINT, SIGTERM and SIGKILL in turn until the step's processes have exited.
func (s *step) terminateTree() {
	if !s.signalAndWait(unix.SIGINT, interruptGrace) && !s.signalAndWait(unix.SIGTERM, terminateGrace) {
		_ = killSteps([]*step{s}) // Close reports surviving processes
	}
}

// signalAndWait sends sig to the step's processes and reports whether they exited within grace. A shell starts
// background commands with SIGINT ignored, so the wait ends early if the main process has exited and all others
// ignore sig.
func (s *step) signalAndWait(sig unix.Signal, grace time.Duration) (hasExited bool) {
	steps := []*step{s}
	signalGroups(listStepProcesses(steps), sig)
	pollUntil(grace, func() bool {
		return s.exited.Load() && !slices.ContainsFunc(listStepProcesses(steps), func(p processInfo) bool {
			return !p.zombie && !p.ignoresSignal(sig)
		})
	})
	reapOrphans()
	return !hasLiveProcesses(steps)
}

package process

import (
	"fmt"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// step is one Run: a job object, which no descendant of the main process can leave.
type step struct {
	pid     uint32
	process windows.Handle // held until the job ends, so that pid is not reused
	job     windows.Handle
	output  *output
}

func startStep(path string, c Command) (_ *step, err error) {
	s := new(step)
	if s.output, err = newOutput(c); err != nil {
		return nil, err
	}
	console.acquireUTF8()
	if s.job, err = newJobObject(); err == nil {
		err = s.spawnProcess(path, c)
	}
	if err != nil {
		s.output.close()
		releaseSteps([]*step{s})
		return nil, err
	}
	return s, nil
}

// newJobObject returns a job whose processes die with this program, however that ends.
func newJobObject() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job, err
}

// waitForExit delivers output until the main process has exited.
func (s *step) waitForExit() (exitCode int, err error) {
	var code uint32
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		if _, err = windows.WaitForSingleObject(s.process, windows.INFINITE); err == nil {
			err = windows.GetExitCodeProcess(s.process, &code)
		}
	}()
	s.output.relayOutput(exited)
	<-exited
	s.output.closeWriters()
	s.output.flush()
	return int(int32(code)), err // signed, as cmd, PowerShell and GitHub show it
}

// terminateTree sends Ctrl-Break, the only console signal that can target one process group, and kills the
// remaining processes after both grace periods.
func (s *step) terminateTree() {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, s.pid) == nil {
		pollUntil(interruptGrace+terminateGrace, func() bool { return !s.hasLiveProcesses() })
	}
	_ = killSteps([]*step{s}) // Close reports surviving processes
}

func (s *step) hasLiveProcesses() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                                 [4]int64
		pageFaults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(s.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.active > 0
}

// killSteps kills the steps' processes and waits until they have exited.
func killSteps(steps []*step) error {
	for _, s := range steps {
		_ = windows.TerminateJobObject(s.job, 128+uint32(syscall.SIGKILL)) // a failure shows in the wait below
	}
	hasExited := func() bool { return !slices.ContainsFunc(steps, (*step).hasLiveProcesses) }
	pollUntil(killTimeout, hasExited)
	if !hasExited() {
		return fmt.Errorf("could not kill the job's processes within %v", killTimeout)
	}
	return nil
}

func releaseSteps(steps []*step) {
	for _, s := range steps {
		_ = windows.CloseHandle(s.process)
		_ = windows.CloseHandle(s.job)
		console.releaseUTF8()
	}
}

package process

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// NormalizeEnvName returns the canonical form of a variable's name. Windows ignores letter case.
func NormalizeEnvName(name string) string { return strings.ToUpper(name) }

const attributeJobList = 0x2000d // PROC_THREAD_ATTRIBUTE_JOB_LIST

// spawnProcess creates the main process inside the step's job object. With os/exec it could be assigned only after
// starting, and would leak if we were killed in between.
func (s *step) spawnProcess(path string, c Command) error {
	line := windows.ComposeCommandLine(c.Args)
	if c.Verbatim != "" {
		line += " " + c.Verbatim
	}
	program, programErr := windows.UTF16PtrFromString(path)
	arguments, lineErr := windows.UTF16PtrFromString(line)
	dir, dirErr := windows.UTF16PtrFromString(cmp.Or(c.Dir, "."))
	env, envErr := buildEnvironmentBlock(c.Env)
	stdin, stdinErr := openDevNull()
	if err := cmp.Or(programErr, lineErr, dirErr, envErr, stdinErr); err != nil {
		return err
	}
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return err
	}
	defer attributes.Delete()

	// No other child inherits these handles: both this function and os/exec pass an explicit handle list.
	var handles [3]windows.Handle
	for i, file := range []*os.File{stdin, s.output.stdout.w, s.output.stderr.w} {
		handles[i] = windows.Handle(file.Fd())
		err = errors.Join(err, windows.SetHandleInformation(handles[i], windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT))
	}
	if err := errors.Join(err,
		attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles), unsafe.Sizeof(handles)),
		attributes.Update(attributeJobList, unsafe.Pointer(&s.job), unsafe.Sizeof(s.job)),
	); err != nil {
		return err
	}
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(startup)), windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]

	// A new process group does not receive the user's Ctrl-C, and can be sent Ctrl-Break.
	const flags = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	var started windows.ProcessInformation
	if err := windows.CreateProcess(program, arguments, nil, nil, true, flags, &env[0], dir, &startup.StartupInfo, &started); err != nil {
		return err
	}
	s.pid, s.process = started.ProcessId, started.Process
	return windows.CloseHandle(started.Thread)
}

// buildEnvironmentBlock sorts the variables by name, as Windows requires.
func buildEnvironmentBlock(env []string) (block []uint16, err error) {
	for _, entry := range slices.SortedFunc(slices.Values(env), func(a, b string) int {
		return strings.Compare(NormalizeEnvName(getEnvName(a)), NormalizeEnvName(getEnvName(b)))
	}) {
		text, err := windows.UTF16FromString(entry)
		if err != nil {
			return nil, err
		}
		block = append(block, text...)
	}
	return append(block, 0, 0), nil
}

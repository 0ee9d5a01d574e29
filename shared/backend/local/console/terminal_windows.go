package console

import (
	"os"

	"golang.org/x/sys/windows"
)

func enableEscapes(f *os.File) bool {
	handle := windows.Handle(f.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// OpenTerminalInput opens the user's terminal for reading, whatever standard input is. A shell must also be able to set its mode.
func OpenTerminalInput() (*os.File, error) { return os.OpenFile("CONIN$", os.O_RDWR, 0) }

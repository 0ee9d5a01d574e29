//go:build !windows

package console

import "os"

func enableEscapes(*os.File) bool { return true }

// OpenTerminalInput opens the user's terminal for reading, whatever standard input is.
func OpenTerminalInput() (*os.File, error) { return os.Open("/dev/tty") }

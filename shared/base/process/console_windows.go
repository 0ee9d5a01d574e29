package process

import (
	"sync"

	"golang.org/x/sys/windows"
)

const utf8CodePage = 65001

// console is the console that steps share with this process. Its code page determines how cmd reads a script and
// how most programs encode their output, even to a pipe.
var console sharedConsole

type sharedConsole struct {
	mu            sync.Mutex
	steps         int
	input, output uint32 // the user's code pages
}

// acquireUTF8 switches to UTF-8, as GitHub's runner does before each step.
func (c *sharedConsole) acquireUTF8() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps++
	if c.steps == 1 {
		// AllocConsole fails if a console exists. A service has none, and each step would otherwise get a new one.
		_, _, _ = kernel32.NewProc("AllocConsole").Call()
		c.input, _ = windows.GetConsoleCP()
		c.output, _ = windows.GetConsoleOutputCP()
	}
	setCodePages(utf8CodePage, utf8CodePage)
}

func (c *sharedConsole) releaseUTF8() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps--
	if c.steps == 0 {
		setCodePages(c.input, c.output)
	}
}

// setCodePages can fail only if there is no console, and then steps still run.
func setCodePages(input, output uint32) {
	_ = windows.SetConsoleCP(input)
	_ = windows.SetConsoleOutputCP(output)
}

// Probe is the program that steps run under Wine, which has few of its own.
//
//	probe hold FILE     keep a file open, which on Windows prevents its removal, until killed
//	probe daemon FILE   start a background probe that keeps the file open
//	probe remove FILE   remove the file as soon as no process has it open
//	probe env           print the environment
//	probe exit CODE
//
// Under any other name it acts as a fake shell, and prints its arguments and its script.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func main() {
	self, err := os.Executable()
	exitOnError(err)
	if filepath.Base(self) != "probe.exe" {
		printShellInvocation(self)
		return
	}
	switch path := os.Args[len(os.Args)-1]; os.Args[1] {
	case "hold":
		defer createOpenFile(path).Close()
		time.Sleep(time.Hour)
	case "daemon":
		exitOnError(exec.Command(self, "hold", path).Start())
		retryUntilSuccess(func() error { _, err := os.Stat(path); return err })
	case "remove":
		retryUntilSuccess(func() error { return os.Remove(path) })
	case "env":
		fmt.Println(strings.Join(os.Environ(), "\n"))
	case "exit":
		code, err := strconv.Atoi(os.Args[2])
		exitOnError(err)
		os.Exit(code)
	}
}

func printShellInvocation(self string) {
	fmt.Println("shell:", self)
	for _, arg := range os.Args[1:] {
		fmt.Printf("argument: <%s>\n", arg)
	}
	path := os.Args[len(os.Args)-1]
	if quoted, ok := strings.CutPrefix(path, ". '"); ok { // as PowerShell is given it
		path = strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), "''", "'")
	}
	script, err := os.ReadFile(path)
	exitOnError(err)
	fmt.Printf("script: %q\n", script)
}

func createOpenFile(path string) *os.File {
	file, err := os.Create(path)
	exitOnError(err)
	_, err = file.WriteString("held")
	exitOnError(err)
	return file
}

func retryUntilSuccess(attempt func() error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if attempt() == nil {
			return
		}
	}
	exitOnError(attempt())
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Measure-process runs a pipeline, with no shell around it, and prints its resource usage:
//
//	measure-process COMMAND... '|' COMMAND...
//
// The first line is the CPU nanoseconds of all its processes, the peak KiB of the
// largest and the highest exit status. The end of each command's output follows.
// It is a small program of its own because Linux counts a child's peak from its parent's size.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"
)

func main() {
	commands, tails, err := startPipeline(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	var (
		cpu       time.Duration
		peak      int64
		maxStatus uint8
	)
	for _, c := range commands {
		_ = c.Wait() // a failure shows in the exit status
		cpu += c.ProcessState.UserTime() + c.ProcessState.SystemTime()
		peak, maxStatus = max(peak, getPeakKiB(c.ProcessState)), max(maxStatus, uint8(c.ProcessState.ExitCode()))
	}
	fmt.Println(cpu.Nanoseconds(), peak, maxStatus)
	for _, t := range tails {
		fmt.Printf("%s", t.last)
	}
}

// startPipeline starts each command. All output is read, as a terminal or an agent would read it.
func startPipeline(args []string) (commands []*exec.Cmd, tails []*tailBuffer, _ error) {
	var input *os.File
	for len(args) > 0 {
		end := slices.Index(slices.Concat(args, []string{"|"}), "|")
		c, t := exec.Command(args[0], args[1:end]...), &tailBuffer{}
		next, output, err := os.Pipe()
		if err != nil {
			return nil, nil, err
		}
		c.Stdout, c.Stderr = t, t
		if end < len(args) {
			c.Stdout = output
		}
		if input != nil {
			c.Stdin = input
		}
		if err := c.Start(); err != nil {
			return nil, nil, err
		}
		_, _ = input.Close(), output.Close()
		commands, tails, input, args = append(commands, c), append(tails, t), next, args[min(end+1, len(args)):]
	}
	return commands, tails, input.Close()
}

// A tailBuffer keeps the end of an output, for when a command fails.
type tailBuffer struct{ last []byte }

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.last = append(t.last[:0], p[max(0, len(p)-2000):]...)
	return len(p), nil
}

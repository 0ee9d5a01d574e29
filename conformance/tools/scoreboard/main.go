// Scoreboard summarizes the output of `go test -json`: a table on stdout, and
// conformance.json and conformance.xml (JUnit) in the directory that its
// argument names. It exits 1 if a case failed or none ran.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go test -json PACKAGES | scoreboard DIRECTORY")
		os.Exit(2)
	}
	if err := writeReports(os.Stdin, os.Stdout, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "scoreboard:", err)
		os.Exit(1)
	}
}

func writeReports(events io.Reader, out io.Writer, dir string) error {
	b, err := readTestEvents(events)
	if err != nil {
		return err
	}
	asJSON, jsonErr := b.encodeJSON()
	asJUnit, junitErr := b.encodeJUnit()
	return errors.Join(jsonErr, junitErr, b.printSummary(out), os.MkdirAll(dir, 0o777),
		os.WriteFile(filepath.Join(dir, "conformance.json"), asJSON, 0o666),
		os.WriteFile(filepath.Join(dir, "conformance.xml"), asJUnit, 0o666),
		b.checkTotals())
}

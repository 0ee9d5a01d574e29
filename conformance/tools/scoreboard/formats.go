package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"text/tabwriter"
)

// printSummary shows why cases failed or were skipped, and then the table.
func (b *board) printSummary(out io.Writer) error {
	for _, s := range b.Suites {
		for _, c := range s.Cases {
			if c.Result == failed || c.Result == skipped {
				fmt.Fprintf(out, "%s: %s: %s\n    %s\n\n", c.Result, s.Name, c.Name, c.Output)
			}
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printRow := func(name string, n map[result]int) {
		fmt.Fprintf(table, "%s\t%6d\t%6d\t%7d\t%6d\n", name, n[passed], n[knownDifference], n[skipped], n[failed])
	}
	fmt.Fprintln(table, "suite\tpassed\tdiffer\tskipped\tfailed")
	for _, s := range b.Suites {
		printRow(s.Name, s.Totals)
	}
	printRow("total", b.Totals)
	return table.Flush()
}

func (b *board) encodeJSON() ([]byte, error) { return json.MarshalIndent(b, "", "  ") }

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Seconds float64 `xml:"time,attr"`
	Failure *string `xml:"failure"`
	Skipped *string `xml:"skipped"`
}

// encodeJUnit counts a known difference as skipped, because JUnit has no such status.
func (b *board) encodeJUnit() ([]byte, error) {
	var report struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for _, s := range b.Suites {
		entry := junitSuite{Name: s.Name, Tests: len(s.Cases), Failures: s.Totals[failed], Skipped: s.Totals[skipped] + s.Totals[knownDifference]}
		for _, c := range s.Cases {
			entryCase := junitCase{Class: s.Name, Name: c.Name, Seconds: c.Seconds}
			if c.Result == failed {
				entryCase.Failure = &c.Output
			} else if c.Result != passed {
				entryCase.Skipped = &c.Output
			}
			entry.Cases = append(entry.Cases, entryCase)
		}
		report.Suites = append(report.Suites, entry)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return append([]byte(xml.Header), text...), err
}

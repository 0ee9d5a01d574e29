package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

type result string

const (
	passed          result = "pass"
	knownDifference result = "known-difference"
	skipped         result = "skip"
	failed          result = "fail"
)

type board struct {
	Totals map[result]int `json:"totals"`
	Suites []*suite       `json:"suites"`
}

// A suite is a top-level test.
type suite struct {
	Name   string         `json:"name"`
	Totals map[result]int `json:"totals"`
	Cases  []*testCase    `json:"cases"`
}

type testCase struct {
	Name    string  `json:"name"`
	Result  result  `json:"result"`
	Seconds float64 `json:"seconds"`
	Output  string  `json:"output,omitempty"`

	hasChildren, hasFailedChild bool
}

// readTestEvents takes the innermost tests as cases, and any other test or package that failed by itself.
func readTestEvents(events io.Reader) (*board, error) {
	tests := map[string]*testCase{}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e struct {
			Action, Package, ImportPath, Test, Output string
			Elapsed                                   float64
		}
		if err := decoder.Decode(&e); err != nil {
			return nil, fmt.Errorf("reading go test -json: %w", err)
		}
		builtPackage, _, _ := strings.Cut(e.ImportPath, " ")
		name := strings.TrimSuffix(path.Base(cmp.Or(e.Package, builtPackage))+"/"+e.Test, "/")
		if tests[name] == nil {
			tests[name] = &testCase{Name: name, Result: failed} // until an event reports its result
		}
		switch test := tests[name]; {
		case result(e.Action) == passed, result(e.Action) == skipped, result(e.Action) == failed:
			test.Result, test.Seconds = result(e.Action), e.Elapsed
		case !strings.HasPrefix(e.Output, "=== ") && !strings.HasPrefix(strings.TrimSpace(e.Output), "--- "):
			test.Output += e.Output
		}
	}
	for name, test := range tests {
		for i, c := range name {
			if parent := tests[name[:i]]; c == '/' && parent != nil {
				parent.hasChildren, parent.hasFailedChild = true, parent.hasFailedChild || test.Result == failed
			}
		}
	}
	b := &board{Totals: map[result]int{}}
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		test := tests[name]
		if test.Result == failed && !test.hasFailedChild || !test.hasChildren && strings.Contains(name, "/") {
			b.addCase(test)
		}
	}
	return b, nil
}

func (b *board) addCase(test *testCase) {
	parts := strings.SplitN(test.Name, "/", 3)
	name := strings.Join(parts[:min(2, len(parts))], "/")
	if len(b.Suites) == 0 || b.Suites[len(b.Suites)-1].Name != name {
		b.Suites = append(b.Suites, &suite{Name: name, Totals: map[result]int{}})
	}
	test.Name, test.Output = parts[len(parts)-1], strings.TrimSpace(test.Output)
	switch {
	case test.Result == passed:
		test.Output = ""
	case test.Result == skipped && strings.Contains(test.Output, "known difference:"):
		test.Result = knownDifference
	}
	s := b.Suites[len(b.Suites)-1]
	s.Cases = append(s.Cases, test)
	s.Totals[test.Result]++
	b.Totals[test.Result]++
}

func (b *board) checkTotals() error {
	switch {
	case b.Totals[failed] > 0:
		return fmt.Errorf("%d failed", b.Totals[failed])
	case b.Totals[passed] == 0:
		return errors.New("no case ran")
	}
	return nil
}

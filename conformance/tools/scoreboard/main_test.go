package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const events = `
{"Package":"x/a","Test":"TestOne/good","Action":"pass"}
{"Package":"x/a","Test":"TestOne/bad","Action":"output","Output":"got <1>\u001b\n"}
{"Package":"x/a","Test":"TestOne/bad","Action":"fail"}
{"Package":"x/a","Test":"TestOne/odd","Action":"output","Output":"known difference: why\n"}
{"Package":"x/a","Test":"TestOne/odd","Action":"skip"}
{"Package":"x/a","Test":"TestOne","Action":"fail"}
{"Package":"x/a","Test":"TestTooFew/good","Action":"pass"}
{"Package":"x/a","Test":"TestTooFew","Action":"fail"}
{"Package":"x/a","Test":"TestAbsent","Action":"skip"}
{"Package":"x/a","Test":"TestCutOff","Action":"run"}
{"Package":"x/a","Action":"fail"}
{"ImportPath":"x/b [x/b.test]","Action":"build-output","Output":"syntax error\n"}
{"Package":"x/b","Action":"fail"}
`

func TestReadTestEvents_CountsEachFailureOnce(t *testing.T) {
	b, err := readTestEvents(strings.NewReader(events))
	if err != nil {
		t.Fatal(err)
	}
	actual := map[string]map[result]int{}
	for _, s := range b.Suites {
		actual[s.Name] = s.Totals
	}
	expected := map[string]map[result]int{
		"a/TestOne": {passed: 1, failed: 1, knownDifference: 1}, "a/TestTooFew": {passed: 1, failed: 1},
		"a/TestAbsent": {skipped: 1}, "a/TestCutOff": {failed: 1}, "b": {failed: 1},
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestWriteReports_WritesFilesAndReturnsFailure(t *testing.T) {
	dir := t.TempDir()
	if err := writeReports(strings.NewReader(""), io.Discard, dir); err == nil || err.Error() != "no case ran" {
		t.Errorf("expected the error \"no case ran\", got %v", err)
	}
	if err := writeReports(strings.NewReader(events), io.Discard, dir); err == nil || err.Error() != "4 failed" {
		t.Errorf("expected the error \"4 failed\", got %v", err)
	}
	for name, expected := range map[string]string{"conformance.xml": "<failure>got &lt;1&gt;\ufffd</failure>", "conformance.json": `"result": "known-difference"`} {
		if text, err := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), expected) {
			t.Errorf("%s lacks %s (error %v)", name, expected, err)
		}
	}
}

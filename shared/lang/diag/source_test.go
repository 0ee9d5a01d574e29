package diag_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/lang/diag"
)

func TestLocateFindsEachLineInAnyOrder(t *testing.T) {
	const lines = 2000
	var text strings.Builder
	var list diag.List
	for i := range lines {
		fmt.Fprintf(&text, "%d\r\n", i+1)
		list = append(list, &diag.Diagnostic{Line: i * 761 % (lines + 10)})
	}
	diag.File{Path: "ci.yml", Text: text.String()}.Locate(list...)
	for _, d := range list {
		expected := ""
		if d.Line >= 1 && d.Line <= lines {
			expected = strconv.Itoa(d.Line)
		}
		if d.Source != expected {
			t.Errorf("line %d reads %q", d.Line, d.Source)
		}
	}
}

func TestExcerptCountsCharacters(t *testing.T) {
	line := []rune(strings.Repeat("aé😀b€", 200))
	for column := range len(line) {
		d := &diag.Diagnostic{Line: 1, Column: column + 1}
		diag.File{Path: "ci.yml", Text: string(line)}.Locate(d)
		if expected := line[d.SourceOffset:min(d.SourceOffset+160, len(line))]; d.Source != string(expected) {
			t.Fatalf("column %d: got %q, expected %q", d.Column, d.Source, string(expected))
		}
	}
}

package filter_test

import (
	"os"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/lang/filter"
)

func readPatternCases(t testing.TB) (all [][]string) {
	text, err := os.ReadFile("testdata/patterns.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line[0] != '#' {
			all = append(all, strings.Fields(line))
		}
	}
	return all
}

func TestPatterns(t *testing.T) {
	for _, row := range readPatternCases(t) {
		p, err := filter.Compile(row[0])
		if expected, invalid := strings.CutPrefix(row[1], "!"); invalid || err != nil {
			if !invalid || err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%s: got error %v, expected %s", row[0], err, row[1])
			}
			continue
		}
		if p.Negated != (row[0][0] == '!') {
			t.Errorf("%s: Negated is %t", row[0], p.Negated)
		}
		for _, name := range row[1:] {
			if p.Match(name[1:]) != (name[0] == '+') {
				t.Errorf("%s: expected %s", row[0], name)
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, row := range readPatternCases(f) {
		f.Add(row[0], row[1][1:])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if p, err := filter.Compile(pattern); err == nil && p.Match(name) {
			if wider, err := filter.Compile(pattern + "**"); err != nil || !wider.Match(name) && !strings.HasSuffix(pattern, `\`) {
				t.Errorf("%q matches %q, but not with ** after it", pattern, name)
			}
		}
		escaped := `\` + strings.Join(strings.Split(name, ""), `\`)
		if p, err := filter.Compile(escaped); name != "" && (err != nil || !p.Match(name) || p.Match(name+"x")) {
			t.Errorf("%q does not match exactly itself when escaped", name)
		}
	})
}

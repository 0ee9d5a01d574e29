package harness

import (
	"slices"
	"testing"
)

func TestFindUnassertedFailures_RequiresPositiveAssertion(t *testing.T) {
	for name, test := range map[string]struct {
		script   string
		expected []int
	}{
		"stderr pattern":       {"status 2 'gha'\nstderr usage\n", nil},
		"redirected output":    {"! sh 'gha 2>log'\nexists log\ngrep usage log\n", nil},
		"silent failure":       {"! exec grep secret log\n! stderr .\n", nil},
		"success":              {"status 0 'gha'\nexec gha\n", nil},
		"background command":   {"! exec gha &run&\n", nil},
		"end of script":        {"commit\nstatus 1 'gha'\n", []int{2}},
		"negative assertion":   {"! exec gha\n! stderr secret\n", []int{1}},
		"later command's text": {"status 2 'gha a'\nstatus 2 'gha b'\nstderr usage\n", []int{1}},
		"condition":            {"[linux] ! sh 'gha'\n[linux] ! exec gha\n", []int{1, 2}},
	} {
		if actual := findUnassertedFailures(test.script); !slices.Equal(actual, test.expected) {
			t.Errorf("%s: expected lines %v, got %v", name, test.expected, actual)
		}
	}
}

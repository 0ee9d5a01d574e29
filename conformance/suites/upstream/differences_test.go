package upstream

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"testing"
)

//go:embed differences.tsv
var differences string

// A mismatch is how a case's outcome differs from the expected one. Its
// aspect is acceptance, position, value or plan; checks compare them in that order.
type mismatch struct{ aspect, detail string }

func newMismatch(aspect, format string, args ...any) *mismatch {
	return &mismatch{aspect, fmt.Sprintf(format, args...)}
}

// findKnownDifference looks up a case, named as SUITE/CASE.
func findKnownDifference(name string) (aspect, reason string, ok bool) {
	suite, name, _ := strings.Cut(name, "/")
	for line := range strings.Lines(differences) {
		row := strings.Split(strings.TrimSpace(line), "\t")
		if slices.Contains(strings.Fields(row[0]), suite) && slices.Contains(strings.Fields(row[1]), name) {
			return row[2], row[3], true
		}
	}
	return "", "", false
}

// reportMismatch passes, skips or fails a case, according to m and differences.tsv.
func reportMismatch(t *testing.T, m *mismatch) {
	t.Helper()
	switch aspect, reason, isListed := findKnownDifference(t.Name()); {
	case m == nil && isListed:
		t.Error("the case passes: remove it from differences.tsv")
	case m == nil:
	case m.aspect == aspect:
		t.Skipf("known difference: %s: %s", aspect, reason)
	default:
		t.Errorf("%s: %s", m.aspect, m.detail)
	}
}

// assertMinimumCount guards against a suite that passes because it found too little to run.
func assertMinimumCount(t *testing.T, actual, expected int) {
	t.Helper()
	if actual < expected {
		t.Errorf("expected at least %d cases, got %d", expected, actual)
	}
}

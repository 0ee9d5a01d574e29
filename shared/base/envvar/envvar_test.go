package envvar

import (
	"slices"
	"testing"
)

func TestParseEnviron_SplitsAtFirstEqualsSignAndOmitsEmptyNames(t *testing.T) {
	actual := ParseEnviron([]string{"A=1", "B=x=y", "EMPTY=", `=C:=C:\src`, "A=2"})
	expected := []Var{{"A", "1"}, {"B", "x=y"}, {"EMPTY", ""}, {"A", "2"}}
	if !slices.Equal(actual, expected) {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

func TestFormatEnviron_PreservesOrder(t *testing.T) {
	actual := FormatEnviron([]Var{{"B", "x=y"}, {"A", ""}})
	if expected := []string{"B=x=y", "A="}; !slices.Equal(actual, expected) {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

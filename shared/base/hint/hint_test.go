package hint_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/gha-project/gha/shared/base/hint"
)

func TestGet_ReturnsOutermostNonEmptyHint(t *testing.T) {
	inner := hint.Wrap(io.EOF, "inner")
	for name, test := range map[string]struct {
		err      error
		expected string
	}{
		"nil":         {nil, ""},
		"no hint":     {io.EOF, ""},
		"wrapped":     {fmt.Errorf("read: %w", inner), "inner"},
		"joined":      {errors.Join(io.EOF, inner), "inner"},
		"two hints":   {hint.Wrap(inner, "outer"), "outer"},
		"empty outer": {hint.Wrap(inner, ""), "inner"},
	} {
		if actual := hint.Get(test.err); actual != test.expected {
			t.Errorf("%s: expected %q, got %q", name, test.expected, actual)
		}
	}
}

func TestWrap_KeepsMessageAndCause(t *testing.T) {
	if err := hint.Wrap(io.EOF, "retry"); err.Error() != "EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("expected an error that wraps EOF and has its message, got %q", err)
	}
}

package gitfetch

import (
	"errors"
	"strings"
	"testing"
)

func TestCheckNames_AcceptsOnlyLiteralNames(t *testing.T) {
	for _, source := range []string{"acme/tool v1", "Acme/my.tool_2 release/v1.2", "acme/.github a+b"} {
		repository, ref, _ := strings.Cut(source, " ")
		if err := CheckNames(repository, ref); err != nil {
			t.Errorf("%q: expected no error, got %v", source, err)
		}
	}
	for _, source := range []string{
		"acme v1", "acme/.. v1", "acme/tool/sub v1", "user@acme/tool v1",
		"acme/tool ", "acme/tool +v1", "acme/tool -v1", "acme/tool a:b", "acme/tool v*", "acme/tool a..b",
		"acme/tool a//b", "acme/tool a.lock", "acme/tool a b", "acme/tool a@{1}", "acme/tool " + strings.Repeat("a", maxRefLength+1),
	} {
		repository, ref, _ := strings.Cut(source, " ")
		if err := CheckNames(repository, ref); !errors.Is(err, ErrRefused) {
			t.Errorf("%q: expected ErrRefused, got %v", source, err)
		}
	}
}

package containerspec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

func TestListDockerfileImages(t *testing.T) {
	for name, test := range map[string]struct{ text, architecture, expected string }{
		"from":                 {text: "# FROM comment\n\nfrom alpine:3\nFROM scratch", expected: "3=alpine:3"},
		"build arguments":      {text: "ARG V=1 EMPTY\nARG BASE=\"go:${V}\"\nFROM --platform=$BUILDPLATFORM $BASE$EMPTY\nARG V=2\nFROM x:$V", expected: "3=go:1 5=x:1"},
		"default values":       {text: "ARG A=a E=\nFROM ${A:-no}${E:-${A}2}${E-no}${B-b}${A:+c}${B:+no}", expected: "2=aa2bc"},
		"stages":               {text: "FROM a AS Build\nFROM build\nCOPY --from=BUILD / /\nCOPY --from=0 / /", expected: "1=a"},
		"later stage":          {text: "FROM a AS self\nCOPY --from=self / /\nCOPY --from=b / /\nFROM c AS b", expected: "1=a 2=self 3=b 4=c"},
		"mounts":               {text: "FROM a\nRUN --network=none --mount=type=bind,from=b,dst=/b \\\n --mount=from=\"c\" echo --from=no", expected: "1=a 2=b 2=c"},
		"trigger":              {text: "FROM a\nONBUILD COPY --from=b / /", expected: "1=a 2=b"},
		"continuation":         {text: "\uFEFFFROM \\ \r\n # comment\r\n\r\n al\\\r\npine\r\nRUN x \\\r\nFROM no", expected: "1=alpine"},
		"escape directive":     {text: "# escape=`\nFROM `\n a\nRUN c:\\\nFROM b", expected: "2=a 5=b"},
		"here-documents":       {text: "FROM a\nRUN <<A <<-'B'\nFROM no\nA\nFROM no\n\tB\nRUN echo '<<C'\nFROM b", expected: "1=a 8=b"},
		"known architecture":   {text: "FROM $TARGETARCH/a", architecture: "arm64", expected: "1=arm64/a"},
		"unknown architecture": {text: "FROM $TARGETARCH/a\nFROM b", expected: "2=b"},
		"variable source":      {text: "FROM a\nCOPY --from=$X / /", expected: "line 2: --from=$X: variables are not supported in --from"},
		"pattern removal":      {text: "FROM ${A#b}", expected: "line 1: cannot evaluate the substitution ${A#b}"},
		"unterminated":         {text: "FROM ${A", expected: `line 1: unterminated or too deeply nested substitution in "${A"`},
		"exponential":          {text: "ARG A=a\n" + strings.Repeat("ARG A=$A$A\n", 60), expected: `line 17: "A=$A$A" expands to more than 65536 bytes`},
	} {
		references, err := containerspec.ListDockerfileImages(test.text, test.architecture)
		var parts []string
		for _, reference := range references {
			parts = append(parts, fmt.Sprintf("%d=%s", reference.Line, reference.Image))
		}
		actual := strings.Join(parts, " ")
		if err != nil {
			actual = err.Error()
		}
		if actual != test.expected {
			t.Errorf("%s: expected %q, got %q", name, test.expected, actual)
		}
	}
}

func FuzzListDockerfileImages(f *testing.F) {
	f.Add("ARG A='a'\nFROM ${A:-b} \\\n AS c\nRUN --mount=from=d <<E\nE")
	f.Fuzz(func(t *testing.T, text string) {
		references, _ := containerspec.ListDockerfileImages(text, "amd64")
		for _, reference := range references {
			if reference.Image == "" || reference.Line < 1 || reference.Line > strings.Count(text, "\n")+1 {
				t.Errorf("invalid reference %+v", reference)
			}
		}
	})
}

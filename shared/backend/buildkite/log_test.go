package buildkite

import (
	"strings"
	"testing"
)

func TestLogSink_IndentsSectionHeadersInOutput(t *testing.T) {
	var output strings.Builder
	log := &logSink{output: &output}
	for _, chunk := range []string{"--- a\n\x1b[1m+++ b\n", "mid-line ", "~~~ c\n", "---- d\n^^^ +++\n"} {
		log.WriteOutput(nil, []byte(chunk))
	}
	if expected := " --- a\n \x1b[1m+++ b\nmid-line ~~~ c\n---- d\n ^^^ +++\n"; output.String() != expected {
		t.Errorf("expected %q, got %q", expected, output.String())
	}
}

func TestFormatPreformatted_EscapesMarkup(t *testing.T) {
	expected := "<pre>&lt;/pre&gt;\nred</pre>\n"
	if actual := formatPreformatted([]string{"</pre>", "\x1b[31mred"}); actual != expected {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

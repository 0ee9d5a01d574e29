package ansi

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ in, expected string }{
		"text":              {"a\tb é 漢\n", "a\tb é 漢\n"},
		"colour":            {"\x1b[1;38:5:9mred\x1b[m", "\x1b[1;38:5:9mred\x1b[m"},
		"cursor":            {"a\x1b[2J\x1b[?25l\x1b[1Ab", "ab"},
		"private m":         {"a\x1b[>4;2mb", "ab"},
		"title":             {"a\x1b]0;title\ab", "ab"},
		"link":              {"\x1b]8;;http://x\x1b\\a\x1b]8;;\x1b\\", "a"},
		"unended string":    {"\x1b]0;a\nb\a", "0;a\nb"},
		"reset and charset": {"\x1bca\x1b(Bb", "ab"},
		"C1":                {"a\u009b2Jb\u009d0;t\u009cc", "abc"},
		"C1 as a raw byte":  {"a\x9bb", "a\uFFFDb"},
		"controls":          {"a\x00\b\x7f\x1b", "a"},
		"line ends":         {"a\r\nb\rc", "a\nb\nc"},
		"inside a word":     {"0123456789\x7f0123456789\xff01234567", "01234567890123456789\uFFFD01234567"},
	} {
		if diff := cmp.Diff(c.expected, string(AppendSanitized(nil, []byte(c.in), true))); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}

// Text is scanned a machine word at a time, so each byte is tested at each offset in a word.
func TestIsPlainText_ClassifiesEveryByte(t *testing.T) {
	for c := range 256 {
		expected := c == '\t' || c == '\n' || ' ' <= c && c <= '~'
		for offset := range 34 {
			text := []byte(strings.Repeat("\t~ \n~~\t\n ", 4))
			if text[offset] = byte(c); IsPlainText(text) != expected {
				t.Errorf("IsPlainText(%q) = %t", text, !expected)
			}
		}
	}
}

func FuzzClean(f *testing.F) {
	f.Add("a\x1b[31mb\x1b]0;t\a\r\xc2\x00\x9b")
	colour := regexp.MustCompile("\x1b\\[[0-9:;]*m")
	f.Fuzz(func(t *testing.T, in string) {
		text := StripControls(in)
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
			t.Fatalf("Strip left a control: %q", text)
		}
		if coloured := string(AppendSanitized(nil, []byte(in), true)); colour.ReplaceAllString(coloured, "") != text {
			t.Fatalf("Clean kept more than colours: %q", coloured)
		}
	})
}

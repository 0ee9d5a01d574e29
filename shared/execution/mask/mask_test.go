package mask

import (
	"bytes"
	"crypto/sha512"
	"encoding/base64"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gha-project/gha/shared/base/ansi"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func newMasker(secrets ...string) *Masker {
	m := new(Masker)
	for _, secret := range secrets {
		m.Add(secret)
	}
	return m
}

func encodeBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestMasker_String(t *testing.T) {
	const specialChars = `plum/fig 47"11<'&kiwi-fruit`
	long := strings.Repeat("0123456789", 10)
	for name, c := range map[string]struct {
		secrets      []string
		in, expected string
	}{
		"no secret":       {[]string{"otter"}, "a\x1b[2J\r\nb", "a\x1b[2J\r\nb"},
		"blank":           {[]string{"", " \n"}, "a \nb", "a \nb"},
		"one letter":      {[]string{"x"}, "axb", "a***b"},
		"overlapping":     {[]string{"abcd", "cdef"}, "<abcdef>", "<***>"},
		"touching":        {[]string{"abcd"}, "<abcdabcd abcd>", "<*** ***>"},
		"whole and lines": {[]string{"one\n  two"}, "<one\n  two> <two>", "<***> <***>"},
		"CRLF":            {[]string{"one\r\n  two"}, "<one> <two>", "<***> <***>"},
		"URL":             {[]string{specialChars}, "plum%2Ffig%2047%2211%3C%27%26kiwi-fruit", "***"},
		"JSON":            {[]string{"a\\b\t\"\x01z"}, `"a\\b\t\"\u0001z"`, `"***"`},
		"XML":             {[]string{specialChars}, "plum/fig 47&quot;11&lt;&apos;&amp;kiwi-fruit", "***"},
		"expression":      {[]string{"it's"}, "it''s", "***"},
		"argument":        {[]string{`a"b\c`}, `a\"b\c`, "***"},
		"quoted":          {[]string{`"in quotes"`}, "in quotes", "***"},
		"PowerShell":      {[]string{"first1&+xsecond"}, "first1&+ second", "*** ***"},
		"base64":          {[]string{specialChars}, encodeBase64(specialChars), "***"},
		"base64 of echo":  {[]string{specialChars}, encodeBase64(specialChars + "\n"), "***"},
		"base64 folded":   {[]string{long}, encodeBase64(long + "\n")[:76] + "\n" + encodeBase64(long + "\n")[76:], "***\n***"},
		"user, 0":         {[]string{"hunter22"}, encodeBase64("ab:hunter22"), "YWI6***"},
		"user, 1":         {[]string{"hunter22"}, encodeBase64("abc:hunter22"), "YWJjOm***"},
		"user, 2":         {[]string{"hunter22"}, encodeBase64("abcd:hunter22"), "YWJjZDp***"},
		"base64 inside":   {[]string{"hunter222"}, encodeBase64("ab:hunter222@cd"), "YWI6***QGNk"},
		"colour inside":   {[]string{"otter"}, "<ot\x1b[31mter>", "<***\x1b[31m>"},
		"control inside":  {[]string{"otter"}, "<o\x00t\x1b]0;x\ater>", "<***>"},
		"part and whole":  {[]string{"user", "user:pass"}, "<user:pa\x1b[1mss>", "<***\x1b[1m>"},
	} {
		m := newMasker(c.secrets...)
		if diff := cmp.Diff(c.expected, m.MaskString(c.in)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
		if actual, expected := m.Contains(c.in), c.in != c.expected; actual != expected {
			t.Errorf("%s: Contains = %v, expected %v", name, actual, expected)
		}
	}
}

func TestText_MasksLongFoldedBase64(t *testing.T) {
	long := "https://hooks.example/" + fmt.Sprintf("%x", sha512.Sum512(nil))
	for _, secret := range []string{long[:25], long, long[:30] + "\n" + long[30:50] + "\n" + long[50:]} {
		m := newMasker(secret)
		for _, width := range []int{64, 76} {
			for before := range 60 {
				digits := encodeBase64(strings.Repeat("u", before) + secret + "@host")
				first, end := (before*8+5)/6, (before+len(secret))*8/6
				var together, apart, expected string
				for at := 0; at < len(digits); at += width {
					row := digits[at:min(len(digits), at+width)]
					together, apart = together+row+"\n", apart+m.MaskOutput(row+"\n")
					if from, to := max(0, first-at), min(len(row), end-at); from < to {
						row = row[:from] + Replacement + row[to:]
					}
					expected += row + "\n"
				}
				// Other forms can hide a digit more, so compare how much is left.
				if actual := m.MaskOutput(together); len(actual) > len(expected) || strings.Count(actual, "\n") != strings.Count(expected, "\n") {
					t.Errorf("%q after %d bytes: got\n%sexpected\n%s", secret, before, actual, expected)
				}
				for _, fold := range []string{"\r\n", "\n    ", " "} {
					if actual := m.MaskOutput(strings.ReplaceAll(together, "\n", fold)); len(strings.Join(strings.Fields(actual), "\n")) >= len(expected) {
						t.Errorf("%q after %d bytes, folded by %q: got\n%sexpected\n%s", secret, before, fold, actual, expected)
					}
				}
				if len(apart) > len(expected)+2*anchorSize {
					t.Errorf("%q after %d bytes, a row at a time: got\n%sexpected\n%s", secret, before, apart, expected)
				}
			}
		}
	}
	if other := encodeBase64("https://hooks.example/public"); newMasker(long).Contains(other) {
		t.Errorf("%s only starts like the secret", other)
	}
}

func TestText_MasksSecretAfterEscape(t *testing.T) {
	m := newMasker("otter-4417", "123456")
	for in, expected := range map[string]string{"\x1botter-4417": "***", "\x1b[otter-4417": "***", "a\x1b[123456mb": "ab"} {
		if actual := m.MaskOutput(in); actual != expected {
			t.Errorf("Text(%q) = %q, expected %q", in, actual, expected)
		}
	}
}

func TestText_MasksWholeCharacters(t *testing.T) {
	for _, secret := range []string{"\xe2\x80", "\x80", "\x80\x9b"} {
		for in, expected := range map[string]string{
			"a\u201b2J\n":             "a***2J\n",
			"\x1b[1m\u201b\u201b2J é": "\x1b[1m***2J é",
		} {
			if actual := newMasker(secret).MaskOutput(in); actual != expected {
				t.Errorf("%q in %q: got %q, expected %q", secret, in, actual, expected)
			}
		}
	}
}

func TestMasker_CallsOnAddOncePerSecret(t *testing.T) {
	var added []string
	m := Masker{OnAdd: func(secret string) { added = append(added, secret) }}
	for _, secret := range []string{"a\nb", " ", "c", "a\nb"} {
		m.Add(secret)
	}
	if diff := cmp.Diff([]string{"a\nb", "c"}, added); diff != "" {
		t.Error(diff)
	}
}

func TestMasker_ConcurrentUse(t *testing.T) {
	var m Masker
	var wg sync.WaitGroup
	for g := range 4 {
		wg.Go(func() {
			for i := range 200 {
				secret := fmt.Sprintf("secret-%d-%d.", g, i)
				if m.Add(secret); m.MaskString(secret) != Replacement {
					t.Errorf("%s is not hidden", secret)
				}
			}
		})
	}
	wg.Wait()
}

// maskNaively masks text by trying every form at every position.
func maskNaively(m *Masker, text string) string {
	hidden := make([]bool, len(text))
	for form := range m.lines.patterns {
		for at := 0; ; at++ {
			i := strings.Index(text[at:], form)
			if i < 0 {
				break
			}
			at += i
			for j := range len(form) {
				hidden[at+j] = true
			}
		}
	}
	var out []byte
	for i := range len(text) {
		if !hidden[i] {
			out = append(out, text[i])
		} else if i == 0 || !hidden[i-1] {
			out = append(out, Replacement...)
		}
	}
	return string(out)
}

func TestStream_MasksAcrossAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOfN(rapid.RuneFrom([]rune("~^é")), 1, 20, -1)
		secrets := rapid.SliceOfN(word, 1, 4).Draw(t, "secrets")
		part := rapid.OneOf(word, rapid.SampledFrom(secrets), rapid.SampledFrom([]string{"\n", "-"}))
		noise := rapid.SampledFrom([]string{"", "", "", "", "", "\x1b[31m", "\x00", "\x1b]0;t\a", "\x1b[2K"})
		var text, noisy string
		for _, r := range strings.Join(rapid.SliceOfN(part, 1, 12).Draw(t, "parts"), "") {
			text += string(r)
			noisy += string(r) + noise.Draw(t, "noise")
		}
		if rapid.Bool().Draw(t, "quiet") {
			noisy = text
		}
		if rapid.Bool().Draw(t, "long line") {
			text, noisy = strings.ReplaceAll(text, "\n", "-"), strings.ReplaceAll(noisy, "\n", "-")
			n := 2*chunkSize/len(noisy) + 1
			text, noisy = strings.Repeat(text, n), strings.Repeat(noisy, n)
		}
		m := newMasker(secrets...)
		stream, sizes := m.NewStream(), rapid.SliceOfN(rapid.IntRange(1, 300), 1, 8).Draw(t, "sizes")
		var out []byte
		for i := 0; noisy != ""; i++ {
			n := min(len(noisy), sizes[i%len(sizes)])
			out = append(out, stream.Mask([]byte(noisy[:n]))...)
			noisy = noisy[n:]
		}
		if diff := cmp.Diff(maskNaively(m, text), ansi.StripControls(string(out)+string(stream.Flush()))); diff != "" {
			t.Fatalf("(-expected +actual):\n%s", diff)
		}
	})
}

func TestStream_BoundsItsBuffers(t *testing.T) {
	for _, filler := range []string{"\x00", "\x1b[1m"} {
		stream := newMasker("otter").NewStream()
		out := bytes.Clone(stream.Mask([]byte("<ot")))
		for range 64 {
			out = append(out, stream.Mask(bytes.Repeat([]byte(filler), 8<<10))...)
			if bufferedSize := len(stream.raw) + len(stream.text) + len(stream.styles); bufferedSize > 2*chunkSize {
				t.Fatalf("%q: the stream holds %d", filler, bufferedSize)
			}
		}
		if actual := ansi.StripControls(string(out) + string(stream.Mask([]byte("ter>\n")))); actual != "<***>\n" {
			t.Errorf("%q: got %q", filler, actual)
		}
	}
}

func TestText_LongPeriodicSecret(t *testing.T) {
	m := newMasker(strings.Repeat("a", 1<<18))
	if actual := m.MaskOutput("<" + strings.Repeat("a", 4<<20) + ">"); actual != "<***>" {
		t.Errorf("got %.40q", actual)
	}
}

func BenchmarkAdd(b *testing.B) {
	for b.Loop() {
		var m Masker
		for i := range 5000 {
			m.Add(fmt.Sprintf("secret-value-%06d", i))
		}
	}
}

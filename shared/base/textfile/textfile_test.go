package textfile_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"

	"github.com/gha-project/gha/shared/base/textfile"
)

func TestReadAll_DecodesUnicodeEncodings(t *testing.T) {
	for content, expected := range map[string]string{
		"":                         "",
		"é\r\n":                    "é\r\n",
		"\ufffd":                   "\ufffd",
		"\xef\xbb\xbfé":            "é",
		"\xff\xfe\xe9\x00a\x00":    "éa",
		"\xfe\xff\xd8\x3d\xde\x00": "😀",
		"\xff\xfe\xfd\xff":         "\ufffd",
	} {
		if actual, err := textfile.ReadAll(iotest.OneByteReader(strings.NewReader(content)), 100); actual != expected || err != nil {
			t.Errorf("ReadAll(%q): expected %q, got %q (error %v)", content, expected, actual, err)
		}
		if actual, err := io.ReadAll(textfile.NewReader(iotest.OneByteReader(strings.NewReader(content)))); string(actual) != expected || err != nil {
			t.Errorf("NewReader(%q): expected %q, got %q (error %v)", content, expected, actual, err)
		}
	}
}

func TestReadAll_LocatesInvalidByte(t *testing.T) {
	for content, expected := range map[string]textfile.EncodingError{
		"\xe4":                {Line: 1, Column: 1},
		"a\r\nb\rc\né=p\xe4s": {Line: 4, Column: 4},
		"\xef\xbb\xbfcaf\xe9": {Line: 1, Column: 4},
		"\ufffd\xc3":          {Line: 1, Column: 2},
	} {
		_, err := textfile.ReadAll(strings.NewReader(content), 100)
		expected.Encoding = "UTF-8"
		if actual, ok := errors.AsType[*textfile.EncodingError](err); !ok || *actual != expected {
			t.Errorf("ReadAll(%q): expected %v, got %v", content, &expected, err)
		}
		if _, err := io.ReadAll(textfile.NewReader(strings.NewReader(content))); !errors.Is(err, encoding.ErrInvalidUTF8) {
			t.Errorf("NewReader(%q): expected ErrInvalidUTF8, got %v", content, err)
		}
	}
}

func TestReadAll_LocatesInvalidUTF16(t *testing.T) {
	for content, expected := range map[string]string{
		"\xff\xfea\x00\n\x00=\x00\x3d\xd8b\x00":    "line 2, column 2: invalid UTF-16",
		"\xfe\xff\xd8\x3d\xde\x00\xff\xfd\xde\x00": "line 1, column 3: invalid UTF-16",
		"\xff\xfe\xfd\xffa":                        "line 1, column 2: invalid UTF-16",
	} {
		if _, err := textfile.ReadAll(strings.NewReader(content), 100); err == nil || err.Error() != expected {
			t.Errorf("ReadAll(%q): expected the error %q, got %v", content, expected, err)
		}
	}
}

func TestReadAllLossy_ReplacesInvalidByte(t *testing.T) {
	if actual, err := textfile.ReadAllLossy(strings.NewReader("caf\xe9"), 100); actual != "caf\ufffd" || err != nil {
		t.Errorf("expected a replacement character, got %q (error %v)", actual, err)
	}
}

func TestReadAll_EnforcesLimit(t *testing.T) {
	if actual, err := textfile.ReadAll(strings.NewReader("\xef\xbb\xbfabc"), 3); actual != "abc" {
		t.Errorf("at the limit: expected %q, got %q (error %v)", "abc", actual, err)
	}
	reader := strings.NewReader(strings.Repeat("a", 1<<20))
	if _, err := textfile.ReadAll(reader, 3); !errors.As(err, new(*textfile.TooLargeError)) || reader.Len() == 0 {
		t.Errorf("over the limit: expected TooLargeError before EOF, got %v with %d bytes unread", err, reader.Len())
	}
}

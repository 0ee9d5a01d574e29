package cli

import (
	"fmt"
	"unicode/utf8"
)

// CheckUTF8 returns a usage error that locates the first invalid byte of value, which came from source.
// Kong, JSON and Node.js would each replace that byte silently. The error omits value, which may be a secret.
func CheckUTF8(source, value string) error {
	for offset := 0; offset < len(value); {
		character, size := utf8.DecodeRuneInString(value[offset:])
		if character == utf8.RuneError && size == 1 {
			return NewUsageError(fmt.Errorf("%s: invalid UTF-8 at byte %d", source, offset+1))
		}
		offset += size
	}
	return nil
}

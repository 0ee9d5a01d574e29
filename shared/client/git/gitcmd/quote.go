package gitcmd

import "strings"

// SplitNUL splits the output of a command that was run with -z.
func SplitNUL(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// QuoteShell quotes a command line for the shell in which Git runs helpers and filters.
func QuoteShell(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// QuotePath quotes path in the C style that Git accepts in line-based input.
func QuotePath(path string) string { return `"` + escapeQuoted(path) + `"` }

func escapeQuoted(text string) string {
	for _, pair := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"\n", `\n`}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

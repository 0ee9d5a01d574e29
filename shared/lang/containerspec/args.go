package containerspec

import "strings"

// SplitArgs splits text into arguments by .NET's rules, as GitHub's runner does. There is no shell: only double
// quotes group words, and a backslash is special only before one.
func SplitArgs(text string) (args []string) {
	var word []byte
	var inWord, quoted bool
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\':
			backslashCount := len(text[i:]) - len(strings.TrimLeft(text[i:], `\`))
			i += backslashCount - 1
			if !strings.HasPrefix(text[i+1:], `"`) {
				word = append(word, strings.Repeat(`\`, backslashCount)...)
				break
			}
			word = append(word, strings.Repeat(`\`, backslashCount/2)...)
			if backslashCount%2 == 1 {
				word = append(word, '"')
				i++
			}
		case char == '"' && quoted && strings.HasPrefix(text[i+1:], `"`):
			word = append(word, '"')
			i++
		case char == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(" \t\r\n", char) >= 0:
			if inWord {
				args = append(args, string(word))
			}
			word, inWord = word[:0], false
			continue
		default:
			word = append(word, char)
		}
		inWord = true
	}
	if inWord {
		args = append(args, string(word))
	}
	return args
}

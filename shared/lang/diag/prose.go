package diag

import (
	"fmt"
	"strings"
)

// JoinAlternatives joins alternatives as prose does: "a, b or c".
func JoinAlternatives(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// FormatSuggestion returns an ending for a message about word: `: did you mean "x"?`, or "" if no candidate is close.
func FormatSuggestion(word string, candidates []string) string {
	if best, ok := FindClosest(word, candidates); ok {
		return fmt.Sprintf(": did you mean %q?", best)
	}
	return ""
}

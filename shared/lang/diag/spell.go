package diag

import "strings"

// FindClosest returns the candidate that word most probably misspells.
func FindClosest(word string, candidates []string) (best string, ok bool) {
	const maxWordLength = 64 // bounds the quadratic edit distance
	if len(word) > maxWordLength {
		return "", false
	}
	word = strings.ToLower(word)
	limit := min(max(len(word)/3, 1), 3, len(word)-1) // at least one character must match
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		if d := computeEditDistance(word, strings.ToLower(candidate)); d <= limit {
			best, ok, limit = candidate, true, d-1
		}
	}
	return best, ok
}

// computeEditDistance counts the insertions, deletions, changes and swaps that turn a into b.
func computeEditDistance(a, b string) int {
	beforePrevious, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		beforePrevious, previous, row = previous, row, beforePrevious
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], beforePrevious[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

package process

import (
	"slices"
	"strings"
)

// Getenv returns the last value that env gives a variable, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if entryName, value, _ := strings.Cut(entry, "="); NormalizeEnvName(entryName) == NormalizeEnvName(name) {
			return value
		}
	}
	return ""
}

// DedupeEnv returns env with only the last entry of each variable, as [Command] requires.
func DedupeEnv(env []string) (deduplicated []string) {
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if key := NormalizeEnvName(getEnvName(entry)); !seen[key] {
			seen[key] = true
			deduplicated = append(deduplicated, entry)
		}
	}
	return deduplicated
}

func getEnvName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

package cli

import (
	"fmt"
	"maps"
	"strings"

	"github.com/gha-project/gha/shared/base/dotenv"
	"github.com/gha-project/gha/shared/base/textfile"
)

// maxDotenvBytes is far more than GitHub allows for all of a repository's secrets.
const maxDotenvBytes = 16 << 20

// MergeAssignments merges dotenv files, in order, and then the values of flags.
func MergeAssignments(files []string, flags map[string]string) (map[string]string, error) {
	merged := map[string]string{}
	for _, file := range files {
		text, err := textfile.ReadFile(file, maxDotenvBytes)
		if err != nil {
			return nil, NewUsageError(err)
		}
		values, err := dotenv.Parse(text)
		if err != nil {
			return nil, NewUsageError(fmt.Errorf("%s: %w", file, err))
		}
		overrideValues(merged, values)
	}
	overrideValues(merged, flags)
	return merged, nil
}

// overrideValues copies newer into merged. Names are case-insensitive, as on GitHub.
func overrideValues(merged, newer map[string]string) {
	replaced := map[string]bool{}
	for name := range newer {
		replaced[strings.ToUpper(name)] = true
	}
	maps.DeleteFunc(merged, func(name, _ string) bool { return replaced[strings.ToUpper(name)] })
	maps.Copy(merged, newer)
}

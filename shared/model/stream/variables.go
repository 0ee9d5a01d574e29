package stream

import (
	"maps"
	"slices"
	"strings"
)

// MergeVariables merges scopes by upper-case name; a later scope overrides an earlier one. It returns nil
// if all are empty.
func MergeVariables(scopes ...map[string]string) (all map[string]string) {
	for _, scope := range scopes {
		for _, name := range slices.Sorted(maps.Keys(scope)) {
			if all == nil {
				all = map[string]string{}
			}
			all[strings.ToUpper(name)] = scope[name]
		}
	}
	return all
}

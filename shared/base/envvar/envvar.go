// Package envvar defines the name and value pair that all layers use for
// environment variables, and for step inputs, outputs and state.
package envvar

import "strings"

// A Var is a name and its value. In a list, a later Var overrides an earlier one of the same name.
type Var struct{ Name, Value string }

// ParseEnviron converts "NAME=value" entries, as [os.Environ] returns them. It omits
// entries with an empty name, in which Windows stores each drive's working directory.
func ParseEnviron(entries []string) []Var {
	vars := make([]Var, 0, len(entries))
	for _, entry := range entries {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			vars = append(vars, Var{name, value})
		}
	}
	return vars
}

// FormatEnviron returns a "NAME=value" entry for each of vars.
func FormatEnviron(vars []Var) []string {
	entries := make([]string, len(vars))
	for i, v := range vars {
		entries[i] = v.Name + "=" + v.Value
	}
	return entries
}

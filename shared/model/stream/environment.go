package stream

import (
	"slices"
	"strings"
)

// An Environment is what is known about a deployment environment. It travels
// only with the jobs that declare it.
type Environment struct {
	Name string `json:"name"`
	// Described is true if the configuration or GitHub supplied the fields below. Otherwise only the name is
	// known.
	Described bool `json:"described,omitempty"`

	// Secrets are the names that it defines, and Variables its values, both in upper case.
	Secrets   []string          `json:"secrets,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`

	// Teams are the Buildkite teams that may approve a job. With any, each job waits for approval.
	Teams       []string `json:"teams,omitempty"`
	WaitMinutes int      `json:"wait_minutes,omitempty"`
	// Refs are patterns for the full refs that may deploy. With none, any may.
	Refs []string `json:"refs,omitempty"`
	// Unenforced lists its other protection rules, which cannot be enforced. If there are any, no job runs.
	Unenforced []string `json:"unenforced,omitempty"`
}

// Environments have names that are distinct when compared case-insensitively.
type Environments []*Environment

// FindByName returns the environment with the given name, or nil.
func (all Environments) FindByName(name string) *Environment {
	if i := slices.IndexFunc(all, func(e *Environment) bool { return strings.EqualFold(e.Name, name) }); i >= 0 {
		return all[i]
	}
	return nil
}

// FindOrDefault returns the environment with the given name, or a new one that has only that name. It returns
// nil if name is empty.
func (all Environments) FindOrDefault(name string) *Environment {
	if e := all.FindByName(name); e != nil || name == "" {
		return e
	}
	return &Environment{Name: name}
}

// NeedsApproval reports whether each job must wait for manual approval. e may be nil.
func (e *Environment) NeedsApproval() bool { return e != nil && len(e.Teams) > 0 }

// FormatEnvironmentSecret returns the name under which one of an environment's secrets is stored.
func FormatEnvironmentSecret(environment, name string) string {
	prefix := strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(environment))
	if prefix != "" && prefix[0] <= '9' {
		prefix = "_" + prefix
	}
	return prefix + "_" + name
}

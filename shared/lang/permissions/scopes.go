package permissions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// The levels of a scope.
const (
	Read  = "read"
	Write = "write"
)

// scopeNames are the repository scopes that a token can be issued with.
var scopeNames = [...]string{
	"actions", "artifact-metadata", "attestations", "checks", "contents", "deployments", "discussions",
	"issues", "packages", "pages", "pull-requests", "security-events", "statuses",
}

// Scopes map a scope, spelled as in a workflow, to [Read] or [Write].
type Scopes map[string]string

// NewAllScopes returns every repository scope at one level.
func NewAllScopes(level string) Scopes { return ExtractScopes(&workflow.Permissions{All: level}) }

// ExtractScopes returns the repository scopes in a `permissions` key. An omitted key is exactly contents: read.
func ExtractScopes(p *workflow.Permissions) Scopes {
	if p == nil {
		return Scopes{"contents": Read}
	}
	scopes := Scopes{}
	for name, level := range p.Scopes {
		if getLevelRank(level) > 0 && slices.Contains(scopeNames[:], name) {
			scopes[name] = level
		}
	}
	if p.All != "" {
		for _, name := range scopeNames {
			scopes[name] = p.All
		}
	}
	return scopes
}

// ExtractUnissuableScopes returns the scopes that a `permissions` key names and that only GitHub's own tokens can have.
func ExtractUnissuableScopes(p *workflow.Permissions) Scopes {
	scopes := Scopes{}
	for name, level := range p.Scopes {
		if name != "id-token" && getLevelRank(level) > 0 && !slices.Contains(scopeNames[:], name) {
			scopes[name] = level
		}
	}
	return scopes
}

func getLevelRank(level string) int { return slices.Index([]string{Read, Write}, level) + 1 }

// LimitTo returns s with each scope lowered to its level in ceiling.
func (s Scopes) LimitTo(ceiling Scopes) Scopes {
	capped := Scopes{}
	for name, level := range s {
		if getLevelRank(ceiling[name]) < getLevelRank(level) {
			level = ceiling[name]
		}
		if getLevelRank(level) > 0 {
			capped[name] = level
		}
	}
	return capped
}

// FindExcess returns the scopes of s that ceiling does not cover.
func (s Scopes) FindExcess(ceiling Scopes) Scopes {
	excess := Scopes{}
	for name, level := range s {
		if getLevelRank(level) > getLevelRank(ceiling[name]) {
			excess[name] = level
		}
	}
	return excess
}

// Union returns each scope at the higher of its levels in s and other.
func (s Scopes) Union(other Scopes) Scopes {
	union := other.FindExcess(s)
	maps.Copy(union, s.FindExcess(union))
	return union
}

// ToAPINames returns s with the underscores that GitHub's and Buildkite's APIs spell names with.
func (s Scopes) ToAPINames() map[string]string {
	renamed := make(map[string]string, len(s))
	for name, level := range s {
		renamed[strings.ReplaceAll(name, "-", "_")] = level
	}
	return renamed
}

// Validate rejects an unknown name or level in scopes from a configuration or a request.
func (s Scopes) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !slices.Contains(scopeNames[:], name) {
			return fmt.Errorf("%q is not a repository scope%s", name, diag.FormatSuggestion(name, scopeNames[:]))
		}
		if level := s[name]; getLevelRank(level) == 0 && level != "none" {
			return fmt.Errorf("%s: expected read, write or none, got %q", name, level)
		}
	}
	return nil
}

// FormatEntries returns each scope as a workflow writes it, such as "contents: read", in order.
func (s Scopes) FormatEntries() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		entries = append(entries, name+": "+s[name])
	}
	return entries
}

func (s Scopes) String() string { return cmp.Or(strings.Join(s.FormatEntries(), ", "), "nothing") }

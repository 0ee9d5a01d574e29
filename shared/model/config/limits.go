package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/permissions"
)

// Limits are the part of a [Policy] that bounds what a job may use. The zero value allows everything.
type Limits struct {
	// AllowedActions lists patterns of the remote actions, remote reusable workflows and docker:// images that jobs can
	// use. A pattern names an owner, a repository or a path in one, optionally with a ref. The default allows all.
	AllowedActions AllowList `toml:"allowed-actions" json:"allowed_actions,omitempty"`
	// RequirePins requires a full commit SHA for each remote action and reusable workflow, and a digest for each image
	// that a Docker action pulls. The default is false.
	RequirePins bool `toml:"require-pins" json:"require_pins,omitempty"`
	// AllowedImages lists patterns of the images that job containers, services, Docker actions and their Dockerfiles can
	// use. The default allows all.
	AllowedImages AllowList `toml:"allowed-images" json:"allowed_images,omitempty"`
	// AllowedSecrets lists patterns of the secrets that jobs can read. The default allows all.
	AllowedSecrets AllowList `toml:"allowed-secrets" json:"allowed_secrets,omitempty"`
	// MaxPermissions is the highest level of each scope that a job's token can have. A job that requests more is rejected,
	// whereas token.ceiling lowers its token. The default allows all.
	MaxPermissions permissions.Scopes `toml:"max-permissions" json:"max_permissions,omitzero"`
	// DenyOIDC rejects jobs that have `id-token: write`. The default is false.
	DenyOIDC bool `toml:"deny-oidc" json:"deny_oidc,omitempty"`
	// AllowedQueues lists patterns of the Buildkite queues that jobs can run on. Buildkite's default queue matches
	// `default`. The default allows all.
	AllowedQueues AllowList `toml:"allowed-queues" json:"allowed_queues,omitempty"`
}

// intersect returns the limits that allow only what both l and other do.
func (l Limits) intersect(other Limits) Limits {
	intersection := Limits{
		AllowedActions: slices.Concat(l.AllowedActions, other.AllowedActions),
		AllowedImages:  slices.Concat(l.AllowedImages, other.AllowedImages),
		AllowedSecrets: slices.Concat(l.AllowedSecrets, other.AllowedSecrets),
		AllowedQueues:  slices.Concat(l.AllowedQueues, other.AllowedQueues),
		RequirePins:    l.RequirePins || other.RequirePins, DenyOIDC: l.DenyOIDC || other.DenyOIDC,
		MaxPermissions: l.MaxPermissions,
	}
	if l.MaxPermissions == nil {
		intersection.MaxPermissions = other.MaxPermissions
	} else if other.MaxPermissions != nil {
		intersection.MaxPermissions = l.MaxPermissions.LimitTo(other.MaxPermissions)
	}
	return intersection
}

// An AllowList holds the patterns of each configuration that applies, and allows only what
// all of them allow. Patterns are case-insensitive, and * matches any text except a slash.
type AllowList [][]string

// UnmarshalTOML reads one configuration's patterns.
func (l *AllowList) UnmarshalTOML(value any) error {
	items, ok := value.([]any)
	if !ok {
		return errors.New("expected a list of patterns")
	}
	patterns := make([]string, len(items))
	for i, item := range items {
		patterns[i], _ = item.(string)
		if _, err := path.Match(patterns[i], ""); err != nil || patterns[i] == "" {
			return fmt.Errorf("entry %d is not a pattern", i+1)
		}
	}
	*l = AllowList{patterns}
	return nil
}

// Allows reports whether each configuration has a pattern that matches one of names.
func (l AllowList) Allows(names ...string) bool {
	for _, patterns := range l {
		if !slices.ContainsFunc(patterns, func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool {
				ok, _ := path.Match(normalizePattern(pattern), normalizePattern(name))
				return ok
			})
		}) {
			return false
		}
	}
	return true
}

// normalizePattern lowers text and replaces the slashes of its ref, so that * can match a whole ref. A ref never contains a colon.
func normalizePattern(text string) string {
	location, ref, hasRef := strings.Cut(strings.ToLower(text), "@")
	if !hasRef {
		return location
	}
	return location + "@" + strings.ReplaceAll(ref, "/", ":")
}

package stream

import (
	"maps"
	"slices"
)

// RunsForkWorkflow reports whether the event's workflow files come from a fork.
// Under pull_request_target they come from the base repository, unless the build checked out the fork.
func (e *Event) RunsForkWorkflow() bool {
	return e.Provenance.ForkBuild || e.Provenance.Fork && e.Name != "pull_request_target"
}

// WithoutForkCredentials returns g without the grants that GitHub withholds from forks: secrets and OIDC.
func (g Grants) WithoutForkCredentials() Grants {
	g.Withheld = g.Withheld || len(g.Secrets) > 0 || g.OIDC
	g.Secrets = []string{}
	g.OIDC = false
	g.Reads = maps.Clone(g.Reads)
	maps.DeleteFunc(g.Reads, func(_, secret string) bool { return secret != TokenSecret })
	if len(g.Reads) == 0 {
		g.Reads = nil // equal to the grants after a JSON round trip
	}
	return g
}

// FindSecretOwners returns the names of the environments that store a secret under key.
// There are several if prefixes overlap, as for EU_KEY of "live" and KEY of "live-eu".
func (all Environments) FindSecretOwners(key string) (names []string) {
	for _, e := range all {
		if slices.ContainsFunc(e.Secrets, func(name string) bool { return FormatEnvironmentSecret(e.Name, name) == key }) {
			names = append(names, e.Name)
		}
	}
	return names
}

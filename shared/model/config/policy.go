package config

import "fmt"

// The profiles, each a preset of [Policy].
const (
	Local      = "local"
	Hosted     = "hosted"
	SelfHosted = "self-hosted"
)

// Policy holds the restrictions that gha-verify checks plans against.
type Policy struct {
	// UnlockedActions allows local actions that an earlier step creates, which cannot be locked. The default is true.
	UnlockedActions bool `toml:"unlocked-actions" json:"unlocked_actions"`
	// CheckoutSSHKey allows the ssh-key input of actions/checkout. The default is false.
	CheckoutSSHKey bool `toml:"checkout-ssh-key" json:"checkout_ssh_key"`
	// Isolate selects the jobs that run entirely in a container: never, forks or always. The default is forks under the
	// self-hosted profile and on every self-hosted agent, and otherwise never.
	Isolate Isolate `toml:"isolate" json:"isolate"`
	// StructuredRows allows mappings and sequences as values in a matrix that comes from outputs. Only the local profile
	// sets it.
	StructuredRows bool `toml:"-" json:"structured_rows"`

	Limits

	// ForkCredentials gives secrets and OIDC tokens to pull requests from forks. It takes effect only if the
	// configurations of both the importer and the agent set it. The default is false, as on GitHub.
	ForkCredentials bool `toml:"fork-credentials" json:"fork_credentials,omitempty"`
}

// ResolvePolicy returns a profile's preset with the configured keys on top.
func (c *Config) ResolvePolicy(profile string) (Policy, error) {
	if profile != Local && profile != Hosted && profile != SelfHosted {
		return Policy{}, fmt.Errorf("profile %q is not %s, %s or %s", profile, Local, Hosted, SelfHosted)
	}
	policy := Policy{UnlockedActions: true, StructuredRows: profile == Local}
	if profile == SelfHosted {
		policy.Isolate = IsolateForks
	}
	if c.Policy == nil {
		return policy, nil
	}
	if err := c.metadata.PrimitiveDecode(*c.Policy, &policy); err != nil {
		return Policy{}, err
	}
	return policy, checkScopes("policy.max-permissions", policy.MaxPermissions)
}

// TightenPolicy returns the stricter value of each key in p and in c, the configuration of the machine that runs a job.
// A key that c omits keeps its value in p, except fork-credentials, which both must set.
func (c *Config) TightenPolicy(p Policy) (Policy, error) {
	if c.Policy == nil {
		p.ForkCredentials = false
		return p, nil
	}
	configured := p
	configured.ForkCredentials = false
	configured.Limits = Limits{}
	err := c.metadata.PrimitiveDecode(*c.Policy, &configured)
	p.Limits = p.intersect(configured.Limits)
	p.UnlockedActions = p.UnlockedActions && configured.UnlockedActions
	p.CheckoutSSHKey = p.CheckoutSSHKey && configured.CheckoutSSHKey
	p.ForkCredentials = p.ForkCredentials && configured.ForkCredentials
	p.Isolate = max(p.Isolate, configured.Isolate)
	return p, err
}

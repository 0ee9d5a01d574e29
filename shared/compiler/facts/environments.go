package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A GitHubEnvironment is Buildkite's description of an environment. It omits the reviewers and the branch patterns.
type GitHubEnvironment struct {
	RequiredReviewers, PreventSelfReview, BranchPolicy bool

	WaitMinutes      int
	UnsupportedRules []string
	Secrets          []string
	Variables        map[string]string
}

// ListConfiguredEnvironments returns the environments as the configuration alone describes them.
func ListConfiguredEnvironments(configured config.Environments) (environments []*stream.Environment) {
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		environments = append(environments, mergeEnvironment(name, configured[name], GitHubEnvironment{}))
	}
	return environments
}

func findEnvironment(configured config.Environments, name string) (config.Environment, bool) {
	for key, e := range configured {
		if strings.EqualFold(key, name) {
			return e, true
		}
	}
	return config.Environment{}, false
}

// mergeEnvironment applies the rules of both descriptions. github says only whether
// there are reviewers or branch patterns, so enforcing those requires the configuration.
func mergeEnvironment(name string, configured config.Environment, github GitHubEnvironment) *stream.Environment {
	e := &stream.Environment{
		Name: name, Described: true, Variables: stream.MergeVariables(github.Variables, configured.Variables),
		Teams: configured.Teams, WaitMinutes: max(int(configured.WaitMinutes), github.WaitMinutes),
	}
	for _, secret := range slices.Concat(configured.Secrets, github.Secrets) {
		e.Secrets = append(e.Secrets, strings.ToUpper(secret))
	}
	slices.Sort(e.Secrets)
	e.Secrets = slices.Compact(e.Secrets)
	for _, pattern := range configured.Branches {
		e.Refs = append(e.Refs, "refs/heads/"+pattern)
	}
	for _, pattern := range configured.Tags {
		e.Refs = append(e.Refs, "refs/tags/"+pattern)
	}

	addUnenforcedRule := func(rule, key string) {
		e.Unenforced = append(e.Unenforced, fmt.Sprintf("%s: set %s under [environments.%q]", rule, key, name))
	}
	if github.RequiredReviewers && !e.NeedsApproval() {
		addUnenforcedRule("GitHub requires reviewers", "teams")
	}
	if github.PreventSelfReview && !configured.AllowSelfReview {
		addUnenforcedRule("GitHub prevents self-review, which a block step cannot", "allow-self-review = true")
	}
	if github.BranchPolicy && len(e.Refs) == 0 {
		addUnenforcedRule("GitHub limits the branches that deploy", "branches or tags")
	}
	for _, rule := range github.UnsupportedRules {
		e.Unenforced = append(e.Unenforced, fmt.Sprintf("only GitHub can apply its rule %q: keep this job there", rule))
	}
	return e
}

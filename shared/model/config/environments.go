package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/filter"
)

// Environments maps the case-insensitive name of each deployment environment to its settings.
type Environments map[string]Environment

// An Environment holds the settings of a deployment environment. They are combined with those on GitHub.
type Environment struct {
	// Secrets lists the names of the environment's secrets. Each is stored as <ENVIRONMENT>_<NAME>, which only jobs that
	// declare the environment can read.
	Secrets []string `toml:"secrets"`
	// Variables sets values of the `vars` context in the environment's jobs.
	Variables map[string]string `toml:"variables"`

	// Teams lists the Buildkite teams that can approve a job. If it is not empty, each job waits for an approval.
	Teams []string `toml:"teams"`
	// AllowSelfReview accepts an environment for which GitHub prevents self-review, a rule that Buildkite cannot enforce.
	// The default is false.
	AllowSelfReview bool `toml:"allow-self-review"`
	// WaitMinutes is the delay before each job starts. If GitHub's wait timer is longer, that applies. The default is 0.
	WaitMinutes uint16 `toml:"wait-minutes"`
	// Branches lists patterns of the branches that can deploy. If Branches and Tags are both empty, any ref can deploy.
	Branches []string `toml:"branches"`
	// Tags lists patterns of the tags that can deploy.
	Tags []string `toml:"tags"`
}

// OIDC configures the claims of the OIDC tokens that Buildkite issues.
type OIDC struct {
	// Claims lists optional claims to add to each token, such as pipeline_id.
	Claims []string `toml:"claims" json:"claims,omitempty"`
	// AWSSessionTags lists the claims to pass to AWS as session tags.
	AWSSessionTags []string `toml:"aws-session-tags" json:"aws_session_tags,omitempty"`
	// SubjectClaim names the claim whose value becomes the token's subject. The default is Buildkite's compound subject.
	SubjectClaim string `toml:"subject-claim" json:"subject_claim,omitempty"`
}

func (e Environment) validate() error {
	for _, name := range e.Secrets {
		if !expr.IsName(name) || strings.EqualFold(name, "GITHUB_TOKEN") {
			return errors.New("secrets must list names other than GITHUB_TOKEN, not values")
		}
	}
	if slices.Contains(e.Teams, "") {
		return errors.New("teams has an empty name")
	}
	for _, text := range slices.Concat(e.Branches, e.Tags) {
		if pattern, err := filter.Compile(text); err != nil {
			return fmt.Errorf("%q: %w", text, err)
		} else if pattern.Negated {
			return fmt.Errorf("%q: a pattern cannot be negated here: list what may deploy", text)
		}
	}
	return nil
}

func (environments Environments) validate() error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(environments)) {
		if err := environments[name].validate(); err != nil {
			return fmt.Errorf("environments.%s: %w", name, err)
		}
		if seen[strings.ToLower(name)] {
			return fmt.Errorf("environments.%s is defined twice: names are case-insensitive", name)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

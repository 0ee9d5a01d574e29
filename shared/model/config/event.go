package config

import "fmt"

// Event configures the event of a Buildkite build.
type Event struct {
	// PullRequestCommit selects the commit of a pull request that Buildkite builds: head, which is the default, or merge.
	PullRequestCommit PullRequestCommit `toml:"pull-request-commit"`
}

// PullRequestCommit selects which commit of a pull request is built. The default is its head.
type PullRequestCommit string

// The commits of a pull request.
const (
	HeadCommit  PullRequestCommit = "head"
	MergeCommit PullRequestCommit = "merge" // GitHub's test merge of the head into the base branch
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *PullRequestCommit) UnmarshalText(text []byte) error {
	*c = PullRequestCommit(text)
	if *c != HeadCommit && *c != MergeCommit {
		return fmt.Errorf("pull-request-commit: expected head or merge, got %q", text)
	}
	return nil
}

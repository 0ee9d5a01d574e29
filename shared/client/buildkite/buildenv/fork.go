package buildenv

import (
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

// IsFromFork reports whether the build is for a pull request from another repository.
// A pull request whose repository is missing or malformed counts as a fork.
func (b *Build) IsFromFork() bool {
	if b.PullRequest.Number == 0 || b.PullRequest.Repository == b.Repository {
		return false
	}
	head, isValid := gitrepo.ParseRemote(b.PullRequest.Repository)
	base, _ := gitrepo.ParseRemote(b.Repository)
	return !isValid || !strings.EqualFold(head.FullName(), base.FullName())
}

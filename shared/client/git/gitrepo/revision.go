package gitrepo

import (
	"fmt"
	"strings"
)

// An UnknownRevisionError is a revision that names no commit.
type UnknownRevisionError struct{ Revision, WorkTree string }

func (e *UnknownRevisionError) Error() string {
	return fmt.Sprintf("%q is not a branch, tag or commit in %s", e.Revision, e.WorkTree)
}

// ResolveRevision returns the commit of a Git revision expression, in which a branch may also
// exist only on origin. branch is set if the revision is just the name of a branch.
func (r *Repository) ResolveRevision(revision string) (commit *Commit, branch string, err error) {
	for _, candidate := range []string{revision, originPrefix + revision} {
		if strings.HasPrefix(candidate, "-") {
			break
		}
		// The output is the commit and then its ref, if any. Git prints neither for an unknown revision.
		output, err := r.git.Output(r.ctx, "rev-parse", "--revs-only", candidate+"^{commit}", "--symbolic-full-name", candidate)
		if err != nil {
			return nil, "", err
		}
		hash, ref, _ := strings.Cut(output, "\n")
		if !Hash(hash).IsValid() || strings.HasPrefix(ref, "^") { // a range has a negated commit
			continue
		}
		if remoteBranch, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
			_, branch, _ = strings.Cut(remoteBranch, "/")
		} else if localBranch, ok := strings.CutPrefix(ref, branchPrefix); ok && revision != "HEAD" && revision != "@" {
			branch = localBranch
		}
		commit, err = r.ReadCommit(hash)
		return commit, branch, err
	}
	return nil, "", &UnknownRevisionError{revision, r.workTree}
}

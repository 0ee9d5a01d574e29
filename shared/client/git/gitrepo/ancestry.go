package gitrepo

import (
	"errors"
	"strings"
)

// IsShallow reports whether the history is truncated. It is also true if Git fails, since completeness is then unknown.
func (r *Repository) IsShallow() bool {
	output, _ := r.git.Output(r.ctx, "rev-parse", "--is-shallow-repository")
	return output != "false"
}

// FindMergeBase returns the first of [Repository.FindMergeBases].
func (r *Repository) FindMergeBase(a, b *Commit) (*Commit, error) {
	bases, err := r.FindMergeBases(a, b)
	if err != nil {
		return nil, err
	}
	return bases[0], nil
}

// FindMergeBases returns the best common ancestors of a and b. It is an error if there is none.
func (r *Repository) FindMergeBases(a, b *Commit) (bases []*Commit, err error) {
	output, err := r.git.Query(r.ctx, "merge-base", "--all", a.Hash.String(), b.Hash.String())
	switch {
	case err != nil:
		return nil, err
	case output == "" && r.IsShallow():
		return nil, errors.New("this shallow clone has no common ancestor of the two commits: run `git fetch --unshallow`")
	case output == "":
		return nil, errors.New("the two commits have no common ancestor")
	}
	for hash := range strings.FieldsSeq(output) {
		base, err := r.ReadCommit(hash)
		if err != nil {
			return nil, err
		}
		bases = append(bases, base)
	}
	return bases, nil
}

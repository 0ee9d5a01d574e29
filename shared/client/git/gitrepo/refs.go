package gitrepo

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	originPrefix = "refs/remotes/origin/"
)

// conventionalBranches are the usual names of a default branch, in order of preference.
var conventionalBranches = []string{"main", "master", "trunk"}

// A Ref is a full ref name and its value.
type Ref struct {
	Name string
	Hash Hash
	// Peeled is Hash after dereferencing tag objects. Only [Overlay.PeelRefs] sets it.
	Peeled Hash

	symbolicTarget string
	isCheckedOut   bool
}

// ListRefs returns the refs that match `git for-each-ref` patterns, sorted by name.
// It reads no object, so a stale ref is listed and causes no error.
func (r *Repository) ListRefs(patterns ...string) ([]Ref, error) {
	output, err := r.git.Output(r.ctx, append([]string{"for-each-ref", "--format=%(refname)\t%(objectname)\t%(symref)\t%(HEAD)"}, patterns...)...)
	refs := []Ref{}
	for line := range strings.SplitSeq(output, "\n") {
		if fields := strings.Split(line, "\t"); len(fields) == 4 {
			refs = append(refs, Ref{Name: fields[0], Hash: Hash(fields[1]), symbolicTarget: fields[2], isCheckedOut: fields[3] == "*"})
		}
	}
	return refs, err
}

// peelRefs returns the refs whose objects exist, with Peeled set.
func peelRefs(ctx context.Context, git gitcmd.Runner, refs []Ref) (peeled []Ref, err error) {
	if len(refs) == 0 {
		return nil, nil
	}
	var names strings.Builder
	for _, ref := range refs {
		names.WriteString(string(ref.Hash) + "^{}\n")
	}
	output, err := git.WithStdin(strings.NewReader(names.String())).Output(ctx, "cat-file", "--buffer", "--batch-check=%(objectname)")
	for index, line := range strings.Split(output, "\n") {
		if hash := Hash(line); hash.IsValid() {
			ref := refs[index]
			ref.Peeled = hash
			peeled = append(peeled, ref)
		}
	}
	return peeled, err
}

// loadBranches lists, in one process, the refs that Head and DefaultBranch need.
func (r *Repository) loadBranches() ([]Ref, error) {
	if r.branches != nil {
		return r.branches, nil
	}
	// HEAD's commit is read next, so that process starts while the refs are listed.
	if err := r.ensureObjectReader(); err != nil {
		return nil, err
	}
	patterns := []string{branchPrefix, originPrefix + "HEAD"}
	for _, name := range conventionalBranches {
		patterns = append(patterns, originPrefix+name)
	}
	branches, err := r.ListRefs(patterns...)
	if err == nil {
		r.branches = branches
	}
	return branches, err
}

// ReadHead returns the checked-out ref, which is "" if HEAD is detached, and its commit, which is nil on an unborn branch.
func (r *Repository) ReadHead() (ref string, commit *Commit, err error) {
	branches, err := r.loadBranches()
	if err != nil {
		return "", nil, err
	}
	if index := slices.IndexFunc(branches, func(branch Ref) bool { return branch.isCheckedOut }); index >= 0 {
		if r.head == nil {
			r.head, err = r.ReadCommit(string(branches[index].Hash))
		}
		return branches[index].Name, r.head, err
	}
	ref, err = r.git.Query(r.ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return "", nil, err
	}
	commit, err = r.ReadCommit("HEAD")
	if ref != "" && errors.Is(err, errObjectMissing) {
		return ref, nil, nil
	}
	return ref, commit, err
}

// HasRef reports whether a full ref name exists and leads to a commit.
func (r *Repository) HasRef(ref string) bool {
	if !IsValidRef(ref) {
		return false
	}
	_, err := r.ReadCommit(ref)
	return err == nil
}

// IsValidRef reports whether ref is a valid full ref name.
func IsValidRef(ref string) bool { return plumbing.ReferenceName(ref).Validate() == nil }

// FindDefaultBranch returns the target of origin/HEAD, else a conventional branch that exists, else "".
func (r *Repository) FindDefaultBranch() string {
	branches, _ := r.loadBranches() // Head reports the error
	byName := map[string]Ref{}
	for _, branch := range branches {
		byName[branch.Name] = branch
	}
	if target := byName[originPrefix+"HEAD"].symbolicTarget; target != "" {
		return strings.TrimPrefix(target, originPrefix)
	}
	for _, prefix := range []string{originPrefix, branchPrefix} {
		for _, name := range conventionalBranches {
			if _, exists := byName[prefix+name]; exists {
				return name
			}
		}
	}
	return ""
}

// FindTagAt returns the alphabetically last tag of commit, or "".
func (r *Repository) FindTagAt(commit *Commit) (string, error) {
	tags, err := r.ListRefs(tagPrefix)
	if err != nil {
		return "", err
	}
	tags, err = peelRefs(r.ctx, r.git, tags)
	return findLastRef(tags, tagPrefix, commit.Hash), err
}

// FindBranchAt returns a local branch whose tip is commit, else such a branch of origin, else "".
func (r *Repository) FindBranchAt(commit *Commit) (string, error) {
	branches, err := r.ListRefs(branchPrefix, originPrefix)
	if name := findLastRef(branches, branchPrefix, commit.Hash); name != "" {
		return name, err
	}
	return findLastRef(branches, originPrefix, commit.Hash), err
}

// findLastRef returns the name, without prefix, of the last non-symbolic ref at commit, or "".
func findLastRef(refs []Ref, prefix string, commit Hash) string {
	for _, ref := range slices.Backward(refs) {
		if name, ok := strings.CutPrefix(ref.Name, prefix); ok && ref.symbolicTarget == "" && (ref.Hash == commit || ref.Peeled == commit) {
			return name
		}
	}
	return ""
}

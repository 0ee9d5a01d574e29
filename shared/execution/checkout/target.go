package checkout

import (
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/lang/checkoutspec"
	"github.com/gha-project/gha/shared/lang/workflow"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	pullPrefix   = "refs/pull/"
	originPrefix = "refs/remotes/origin/"

	allTagsRefspec     = "+" + tagPrefix + "*:" + tagPrefix + "*"
	allBranchesRefspec = "+" + branchPrefix + "*:" + originPrefix + "*"
)

// target is what to check out: a ref, a commit, or a ref that must be at a
// commit. With neither it is the default branch. See the stock action's ref-helper.ts.
type target struct{ ref, commit string }

func newTarget(inputs checkoutspec.Inputs, event Event) target {
	switch {
	case isCommit(inputs.Ref):
		return target{commit: strings.ToLower(inputs.Ref)}
	case inputs.Ref != "" || !strings.EqualFold(inputs.Repository, event.Repository):
		return target{ref: inputs.Ref}
	}
	return getEventTarget(event)
}

func getEventTarget(event Event) target {
	t := target{event.Ref, event.SHA}
	if t.isShort() { // as in the event for a merged pull request
		t.ref = branchPrefix + t.ref
	}
	return t
}

// isCommit also accepts the IDs of a SHA-256 repository, as actions/checkout does.
func isCommit(text string) bool { return workflow.IsCommit(text) || workflow.IsSHA256(text) }

// isShort reports whether the ref could be a branch or a tag.
func (t target) isShort() bool { return t.ref != "" && !strings.HasPrefix(t.ref, "refs/") }

func (t target) isTag() bool { return strings.HasPrefix(t.ref, tagPrefix) }

func (t target) getBranch() (name string, ok bool) { return strings.CutPrefix(t.ref, branchPrefix) }

// getLocalRef returns the ref's name in the new repository, or the commit if it has none there.
func (t target) getLocalRef() string {
	if branch, ok := t.getBranch(); ok {
		return originPrefix + branch
	}
	if pull, ok := strings.CutPrefix(t.ref, pullPrefix); ok {
		return "refs/remotes/pull/" + pull
	}
	if t.isTag() || t.commit == "" {
		return t.ref
	}
	return t.commit
}

// getRefspecs returns refspecs for only the target. A tag is fetched by name, so that it stays annotated.
func (t target) getRefspecs() []string {
	switch localRef := t.getLocalRef(); {
	case t.isShort(): // globs, because either may be missing
		return []string{"+" + branchPrefix + t.ref + "*:" + originPrefix + t.ref + "*", "+" + tagPrefix + t.ref + "*:" + tagPrefix + t.ref + "*"}
	case localRef == t.commit:
		return []string{t.commit}
	case t.isTag() || t.commit == "":
		return []string{"+" + t.ref + ":" + localRef}
	default:
		return []string{"+" + t.commit + ":" + localRef}
	}
}

// getCheckoutArgs returns the command that switches to a target that is not short.
func (t target) getCheckoutArgs() []string {
	if branch, ok := t.getBranch(); ok {
		return []string{"checkout", "--force", "-B", branch, t.getLocalRef(), "--"}
	}
	return []string{"checkout", "--force", "--detach", t.getLocalRef(), "--"}
}

// listCandidates returns the full refs that the target can name, the branch first.
func (t target) listCandidates() []target {
	if t.isShort() {
		return []target{{ref: branchPrefix + t.ref}, {ref: tagPrefix + t.ref}}
	}
	return []target{t}
}

// validate applies the rules for inputs to the names from an event or a server.
func (t target) validate() error {
	if t.commit != "" && !isCommit(t.commit) {
		return fmt.Errorf("%q is not a commit", t.commit)
	}
	return checkoutspec.ValidateRef(t.ref)
}

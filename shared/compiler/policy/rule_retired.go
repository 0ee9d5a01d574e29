package policy

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// retiredCommits has a line for each release: 16 digits of its commit, its repository and its tag.
//
//go:embed retired.txt
var retiredCommits string

// retiredActionRule finds releases of GitHub's artifact and cache actions that implement only
// protocols which GitHub has shut down and gha does not serve.
var retiredActionRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.RetiredAction},
	CheckAction: (*checker).checkRetiredAction,
}

func (c *checker) checkRetiredAction(use plan.ActionUse) {
	uses := use.Step.Uses
	name, _ := strings.CutPrefix(strings.ToLower(uses.Repository), "actions/")
	if name != "cache" && name != "upload-artifact" && name != "download-artifact" {
		return
	}
	isRetired, isVersion := classifyVersion(name, uses.Ref)
	subject, release := uses.Text, findRetiredTag(name, cmp.Or(use.Lock.Commit, uses.Ref))
	switch {
	case isVersion:
	case release != "":
		isRetired, subject = true, fmt.Sprintf("this commit is %s of %s, which", release, uses.Repository)
	default:
		isRetired = hasRetiredMetadata(name, use.Lock.Action)
	}
	if !isRetired {
		return
	}
	action, _, _ := strings.Cut(uses.Text, "@")
	d := diag.New(codes.RetiredAction, uses.Pos, "%s speaks only a protocol that GitHub has retired", subject).
		WithHelp("move to %s@v4 or later", action)
	if name == "cache" {
		// A cache miss does not fail the job.
		d.Severity, d.Class = diag.Warning, diag.Advice
		d.Message += ", so every restore misses"
		d.Help = "move to " + action + "@v4.2.0 or later"
	}
	c.report(use.File, d)
}

// classifyVersion reports whether ref is a version, such as v3 or v4.1.2, and whether that version of the action is retired.
func classifyVersion(name, ref string) (isRetired, isVersion bool) {
	var major, minor int
	numberCount, _ := fmt.Sscanf(strings.TrimPrefix(ref, "v"), "%d.%d", &major, &minor)
	isVersion = numberCount == 2 || numberCount == 1 && strings.HasPrefix(ref, "v")
	if name != "cache" {
		return major < 4, isVersion
	}
	// The cache action changed its protocol in 3.4.0 and 4.2.0.
	return major < 3 || numberCount == 2 && (major == 3 && minor < 4 || major == 4 && minor < 2), isVersion
}

// findRetiredTag returns the tag of a retired release's commit, or "".
func findRetiredTag(name, commit string) string {
	if !workflow.IsCommit(commit) {
		return ""
	}
	_, rest, _ := strings.Cut(retiredCommits, fmt.Sprintf("\n%.16s %s ", strings.ToLower(commit), name))
	tag, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(tag)
}

// hasRetiredMetadata classifies a commit that is not a release by the inputs and outputs that its metadata lacks.
func hasRetiredMetadata(name string, action *workflow.Action) bool {
	switch {
	case action == nil:
		return false
	case name == "upload-artifact":
		return !slices.ContainsFunc(action.Outputs, func(output workflow.Binding) bool { return output.Name == "artifact-id" })
	case name == "download-artifact":
		return workflow.FindInput(action.Inputs, "run-id") == nil
	}
	return action.Using.Text == "node12"
}

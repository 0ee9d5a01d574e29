package policy

import (
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// sourceRule enforces policy.allowed-actions, allowed-images and require-pins on code from outside the repository.
var sourceRule = rule.Rule[*checker]{
	Codes:       []diag.Code{codes.AllowedActions, codes.AllowedImages, codes.RequirePins},
	CheckJob:    (*checker).checkCalledWorkflow,
	CheckAction: (*checker).checkActionSources,
}

func (c *checker) checkActionSources(use plan.ActionUse) {
	for _, uses := range ListExternalSources(use) {
		c.checkSource(use.File, use.Step.Uses.Pos, uses)
	}
	for _, denial := range checkDockerfile(c.Policy, use.Step.Uses.Pos, use.Lock) {
		c.report(use.File, denial)
	}
}

// ListExternalSources returns the code from outside the repository that a step runs: its action, and that action's image.
func ListExternalSources(use plan.ActionUse) (outside []*workflow.Uses) {
	if use.Step.Uses.IsOutside() {
		outside = append(outside, use.Step.Uses)
	}
	if image := getActionImage(use.Lock); image != nil {
		outside = append(outside, image)
	}
	return outside
}

// getActionImage returns the image that a Docker action pulls, or nil. l can be nil.
func getActionImage(l *stream.Lock) *workflow.Uses {
	if l == nil || l.Action == nil {
		return nil
	}
	image, _, _ := containerspec.ParseActionImage(l.Action.Image) // dockerActionRule reports the error
	if image == "" {
		return nil
	}
	return &workflow.Uses{Kind: workflow.UsesDocker, Text: "docker://" + image, Image: image}
}

// CheckRuntimeLocks applies the policy to the actions that a running job has read from its workspace.
// Their remote actions were admitted with the job, but their images were not.
func CheckRuntimeLocks(p config.Policy, locks []*stream.Lock) error {
	c := newChecker(Options{Policy: p})
	for _, l := range locks {
		if !l.ResolvedAtRuntime {
			continue
		}
		if image := getActionImage(l); image != nil {
			c.checkSource(l.File(), l.Action.Using.Pos, image)
		}
		for _, step := range l.Action.Steps {
			if step.Uses != nil && step.Uses.Kind == workflow.UsesDocker {
				c.checkSource(l.File(), step.Uses.Pos, step.Uses)
			}
		}
	}
	if len(c.reporter.Diagnostics) > 0 {
		return stream.AsJobError(c.reporter.Diagnostics[0].WithSeverity(diag.Error), stream.ReasonRefused)
	}
	return nil
}

func (c *checker) checkCalledWorkflow(n *plan.Node) {
	if call := n.Definition.Call; call != nil {
		c.checkSource(n.Workflow.File, call.Uses.Pos, &call.Uses)
	}
}

// checkSource applies the allow-lists and require-pins to one reference.
func (c *checker) checkSource(file diag.File, pos diag.Pos, uses *workflow.Uses) {
	if !uses.IsOutside() {
		return
	}
	if allowed := c.Policy.AllowedActions; allowed != nil && !allowed.Allows(listMatchableNames(uses)...) {
		c.report(file, diag.New(codes.AllowedActions, pos, "policy.allowed-actions does not list %s", uses.Text).
			WithHelp("use a listed action, or ask the operator to add this one"))
	}
	if uses.Kind == workflow.UsesDocker {
		c.checkImage(file, pos, uses.Image)
	}
	if c.Policy.RequirePins && !uses.IsPinned() {
		c.report(file, diag.New(codes.RequirePins, pos, "policy.require-pins forbids %s, which is a mutable reference", uses.Text).
			WithHelp("write a full commit SHA, or an image's sha256 digest, after the @"))
	}
}

// listMatchableNames returns the names that a pattern can match, from the owner alone to the full reference.
func listMatchableNames(uses *workflow.Uses) []string {
	if uses.Kind == workflow.UsesDocker {
		return []string{"docker://" + stripImageVersion(uses.Image), uses.Text}
	}
	owner, _, _ := strings.Cut(uses.Repository, "/")
	fullPath := strings.TrimSuffix(uses.Repository+"/"+uses.Path, "/")
	ref := "@" + uses.Ref
	return []string{owner, uses.Repository, fullPath, uses.Repository + ref, fullPath + ref}
}

// stripImageVersion returns an image's name without its tag and its digest.
func stripImageVersion(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndexByte(image, ':'); i > strings.LastIndexByte(image, '/') {
		return image[:i]
	}
	return image
}

// CheckImage returns a diagnostic if policy.allowed-images does not list image, or nil. The caller sets its file.
func CheckImage(p config.Policy, pos diag.Pos, image string) *diag.Diagnostic {
	if p.AllowedImages.Allows(stripImageVersion(image), image) {
		return nil
	}
	return diag.New(codes.AllowedImages, pos, "policy.allowed-images does not list %s", image).
		WithHelp("use an image exactly as it is listed, or ask the operator to add this one")
}

func (c *checker) checkImage(file diag.File, pos diag.Pos, image string) {
	if d := CheckImage(c.Policy, pos, image); d != nil {
		c.report(file, d)
	}
}

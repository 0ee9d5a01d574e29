package policy

import (
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// NewDockerfileImageCheck returns the check that a job applies to each image of a Dockerfile before
// building it, or nil if p restricts no images.
func NewDockerfileImageCheck(p config.Policy) func(image string) error {
	if !restrictsImages(p) {
		return nil
	}
	return func(image string) error {
		if denials := checkDockerfileImage(p, diag.Pos{}, image); len(denials) > 0 {
			return stream.AsJobError(errors.New(denials[0].Message), stream.ReasonRefused)
		}
		return nil
	}
}

func restrictsImages(p config.Policy) bool { return p.AllowedImages != nil || p.RequirePins }

// checkDockerfile applies allowed-images and require-pins to the images that the Dockerfile of a
// locked action pulls. The diagnostics point at pos, the step's `uses`, and name the Dockerfile's line.
func checkDockerfile(p config.Policy, pos diag.Pos, lock *stream.Lock) (denials []*diag.Diagnostic) {
	if !restrictsImages(p) || lock == nil || lock.Action == nil {
		return nil
	}
	source := fmt.Sprintf("%s of %s", lock.Action.Image, lock.Uses)
	references, err := containerspec.ListDockerfileImages(lock.Dockerfile, "")
	if err != nil {
		return []*diag.Diagnostic{diag.New(codes.AllowedImages, pos, "cannot check the images in %s against the policy: %v", source, err)}
	}
	for _, reference := range references {
		for _, denial := range checkDockerfileImage(p, pos, reference.Image) {
			denial.Message += fmt.Sprintf(" (%s, line %d)", source, reference.Line)
			denials = append(denials, denial)
		}
	}
	return denials
}

func checkDockerfileImage(p config.Policy, pos diag.Pos, image string) (denials []*diag.Diagnostic) {
	if denial := CheckImage(p, pos, image); denial != nil {
		denials = append(denials, denial)
	}
	if uses := (&workflow.Uses{Image: image}); p.RequirePins && !uses.IsPinned() {
		denials = append(denials, diag.New(codes.RequirePins, pos, "policy.require-pins forbids the image %s, which has no digest", image).
			WithHelp("append @sha256:DIGEST to the image's name in the Dockerfile"))
	}
	return denials
}

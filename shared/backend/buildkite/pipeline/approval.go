package pipeline

import (
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/diag"
)

// blockAttributes are the attributes of a block step.
type blockAttributes struct {
	Block        string   `json:"block,omitempty"`
	Prompt       string   `json:"prompt,omitempty"`
	AllowedTeams []string `json:"allowed_teams,omitempty"`
	BlockedState string   `json:"blocked_state,omitempty"`
}

// addApprovalStep makes job depend on a block step if its environment has reviewers. The planner defers
// such a job until its condition is known, so no approval is requested for a job that is then skipped.
func (b *builder) addApprovalStep(job *Step) {
	environment := job.Plan.Deployment
	if job.Kind != JobStep || !environment.NeedsApproval() || policy.CheckRef(environment, job.Node.Workflow.Event) != nil {
		return
	}
	approval := &Step{
		Kind: ApprovalStep, Key: formatRowKey(job.Plan, "-approve"), Label: "Approve " + job.Plan.Name,
		DependsOn: job.DependsOn, Environment: environment,
	}
	job.DependsOn = append(slices.Clip(job.DependsOn), Dependency{Step: approval.Key})
	job.Environment = environment
	b.Steps = append(b.Steps, approval)
}

func newBlockAttributes(approval *Step) blockAttributes {
	return blockAttributes{
		Block:        diag.ToPrintable(approval.Label),
		Prompt:       fmt.Sprintf("Let the job run in the environment %s?", diag.ToPrintable(approval.Environment.Name)),
		AllowedTeams: approval.Environment.Teams,
		BlockedState: "running", // by default, a blocked build is reported as passed
	}
}

package runner

import (
	"slices"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Checkpoint is a job's state between two steps, as plain data that shares no memory
// with the job. Its values are not masked: store it as you would store a secret.
type Checkpoint struct {
	// NextStepIndex is the index in the job's `steps` of the first step that has not been reached.
	NextStepIndex int           `json:"next_step_index"`
	Status        stream.Status `json:"status"`
	// Env is the `env` context: the workflow's and the job's `env`, and what steps wrote to GITHUB_ENV.
	Env map[string]string `json:"env,omitempty"`
	// Path has what steps wrote to GITHUB_PATH, in search order.
	Path []string `json:"path,omitempty"`
	// Steps is the `steps` context, by step ID.
	Steps map[string]StepState `json:"steps,omitempty"`
	// ActionState has what each action wrote to GITHUB_STATE. The key is the step's ID,
	// preceded by the IDs of any enclosing composite steps, joined with slashes.
	ActionState map[string]map[string]string `json:"action_state,omitempty"`
	// PostSteps are the keys of the actions whose post phase is pending, in order of registration.
	PostSteps []string `json:"post_steps,omitempty"`
	// BackgroundSteps are the IDs of the steps that have not been waited for. Env, Path and Steps omit their effects.
	BackgroundSteps []string `json:"background_steps,omitempty"`
}

// A StepState is one member of the `steps` context.
type StepState struct {
	Outcome    stream.Status     `json:"outcome"`
	Conclusion stream.Status     `json:"conclusion"`
	Outputs    map[string]string `json:"outputs,omitempty"`
}

func newCheckpoint(nextStepIndex int, top *frame, actions *actionResolver) Checkpoint {
	checkpoint := Checkpoint{
		NextStepIndex: nextStepIndex, Status: top.outcome.status,
		Env: toStringMap(top.state.env), Path: slices.Clone(top.state.path), Steps: map[string]StepState{},
	}
	for id := range top.stepsContext.All() {
		outputs, _ := top.stepsContext.Get(id, "outputs").(*expr.Object)
		checkpoint.Steps[id] = StepState{
			Outcome:    stream.Status(expr.ToString(top.stepsContext.Get(id, "outcome"))),
			Conclusion: stream.Status(expr.ToString(top.stepsContext.Get(id, "conclusion"))),
			Outputs:    toStringMap(outputs),
		}
	}
	for _, background := range top.backgroundSteps {
		checkpoint.BackgroundSteps = append(checkpoint.BackgroundSteps, background.id)
	}
	checkpoint.ActionState, checkpoint.PostSteps = actions.exportState()
	return checkpoint
}

func toStringMap(object *expr.Object) map[string]string {
	values := make(map[string]string, object.Len())
	for name, value := range object.All() {
		values[name] = expr.ToString(value)
	}
	return values
}

package runner

import (
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// A frame is the state of a list of steps that share a `steps` context: those of
// the job, or those of one invocation of a composite action. One goroutine owns it.
type frame struct {
	state        *jobState
	stepsContext *expr.Object
	outcome      outcome
	file         diag.File                // the file that defines the steps
	locks        map[string]stream.Digest // by the text of `uses`

	// These are set only in a composite action. The enclosing steps are those whose `uses` led to it.
	github        *expr.Object
	inputs        *expr.Object
	enclosingEnv  []envvar.Var // the enclosing steps' `env`, which overrides GITHUB_ENV
	keyPrefix     string       // the enclosing steps' IDs, each followed by a slash
	depth         int
	ignoresCancel bool // the enclosing step keeps running after a cancellation

	// These are set only in the job's frame.
	backgroundSteps []*backgroundStep
	backgroundSlots *semaphore.Weighted
}

func newTopFrame(node *plan.Node) *frame {
	f := &frame{
		stepsContext: expr.NewObject(), outcome: successOutcome, file: node.Workflow.File, locks: node.Job.Locks,
		backgroundSlots: semaphore.NewWeighted(maxBackgroundSteps),
	}
	f.state = &jobState{env: newEnvObject(), outcome: &f.outcome}
	return f
}

func (f *frame) isComposite() bool { return f.inputs != nil }

// getStatus returns the status that success() and failure() test inside a composite action.
func (f *frame) getStatus(isJobCancelled bool) stream.Status {
	if isJobCancelled && !f.ignoresCancel {
		return stream.Cancelled
	}
	return f.outcome.status
}

// recordStep merges result into the frame's outcome, and adds it to the `steps` context.
func (f *frame) recordStep(id string, result stepResult) {
	f.outcome = f.outcome.merge(result.conclusion)
	f.addToStepsContext(id, result)
}

// addToStepsContext ignores an empty id, and one that was generated because the step has no `id`.
func (f *frame) addToStepsContext(id string, result stepResult) {
	if id == "" || strings.HasPrefix(id, "__") {
		return
	}
	f.stepsContext.Set(id, expr.NewObject().
		Set("outputs", setVars(expr.NewObject(), result.outputs)).
		SetString("outcome", string(result.status)).
		SetString("conclusion", string(result.conclusion.status)))
}

// fork returns a copy of the job's frame for the exclusive use of a background step.
func (f *frame) fork() *frame {
	fork := *f
	fork.stepsContext = f.stepsContext.Clone()
	fork.backgroundSteps = nil
	fork.state = &jobState{env: f.state.env, path: f.state.path, outcome: &fork.outcome, isFork: true}
	return &fork
}

// A stepResult is what one phase of a step produced.
type stepResult struct {
	status     stream.Status // before `continue-on-error` is applied
	conclusion outcome       // after it is applied
	outputs    []envvar.Var
}

// A jobState is what steps change for the rest of the job. A background step
// changes a fork, whose journal is applied to the job's state when the step is waited for.
type jobState struct {
	env     *expr.Object // copy-on-write, so that a step keeps the version that it started with
	path    []string     // copy-on-write; the most recently added directory is first
	outcome *outcome     // of the job's frame, for job.status

	isFork  bool
	journal []stateChanges
}

// stateChanges are one step's additions to GITHUB_ENV and GITHUB_PATH, in the order written.
type stateChanges struct {
	env  []envvar.Var
	path []string
}

func (s *jobState) applyChanges(changes stateChanges) {
	if len(changes.env) > 0 {
		s.env = setVars(s.env.Clone(), changes.env)
	}
	for _, dir := range changes.path {
		otherDirs := slices.DeleteFunc(slices.Clone(s.path), func(existing string) bool { return existing == dir })
		s.path = append([]string{dir}, otherDirs...)
	}
	if s.isFork {
		s.journal = append(s.journal, changes)
	}
}

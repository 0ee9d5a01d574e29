package stream

import "time"

// Status is how a job or a step ended.
type Status string

// The statuses are GitHub's.
const (
	Success   Status = "success"
	Failure   Status = "failure"
	Cancelled Status = "cancelled"
	Skipped   Status = "skipped"
)

var precedence = map[Status]int{Skipped: 1, Success: 2, Cancelled: 3, Failure: 4}

// Merge returns the combined status of two parts: failure outranks cancelled, then success, then skipped.
func (s Status) Merge(other Status) Status {
	if precedence[other] > precedence[s] {
		return other
	}
	return s
}

// Reason distinguishes a failed step from a refusal or an outage. Its values are stable.
type Reason string

// The reasons for a result.
const (
	ReasonCompleted Reason = "completed"

	ReasonStepFailed Reason = "step-failed"
	ReasonInvalid    Reason = "invalid" // an expression or a value of the job itself was wrong
	ReasonRefused    Reason = "refused" // policy, verification or missing set-up stopped it
	ReasonOutage     Reason = "outage"  // this machine or a service failed; a retry may pass

	ReasonTimeout     Reason = "timeout"
	ReasonInterrupted Reason = "interrupted"
	ReasonFailFast    Reason = "fail-fast"
	ReasonSuperseded  Reason = "superseded" // by another job in its concurrency group

	ReasonCondition   Reason = "condition"    // its `if`, or a caller's, was false
	ReasonEmptyMatrix Reason = "empty-matrix" // its matrix has no rows
	ReasonNotRun      Reason = "not-run"      // another operating system or architecture, or a label that the operator skips
)

// A Result record is how one row of a job ended.
type Result struct {
	JobRef
	Name string `json:"name"`
	Plan Digest `json:"plan,omitempty"` // empty for a deferred job that was never planned
	Row  Row    `json:"row"`

	Result  Status `json:"result"`
	Reason  Reason `json:"reason"`
	Message string `json:"message,omitempty"` // the reason in prose
	// Tolerated marks a failure that `continue-on-error` covers. Dependents see a success.
	Tolerated bool   `json:"tolerated,omitempty"`
	Step      string `json:"step,omitempty"`      // the first that failed
	ExitCode  int    `json:"exit_code,omitempty"` // that step's

	Started        time.Time         `json:"started,omitzero"`
	DurationMS     int64             `json:"duration_ms"`
	Outputs        map[string]string `json:"outputs,omitempty"` // those that are not empty
	Artifacts      []Artifact        `json:"artifacts,omitempty"`
	EnvironmentURL string            `json:"environment_url,omitempty"`
	Workspace      string            `json:"workspace,omitempty"` // its directory, if it was kept
	// Steps are the job's steps, with their pre and post phases, in the order in which they started. The steps
	// inside a composite action, and the runner's own such as "Set up job", are not listed.
	Steps []StepResult `json:"steps,omitempty"`
	// RunID is the github.run_id that a local run assigned to the workflow.
	RunID string `json:"run_id,omitempty"`
}

// A StepResult is the result of one phase of one step.
type StepResult struct {
	ID         string `json:"id,omitempty"`    // the step's `id`, or the generated one that `github.action` has
	Phase      string `json:"phase,omitempty"` // "pre" or "post"; absent for the main phase
	Name       string `json:"name"`
	Outcome    Status `json:"outcome"`    // before `continue-on-error` is applied
	Conclusion Status `json:"conclusion"` // after `continue-on-error` is applied
	ExitCode   int    `json:"exit_code,omitzero"`
	DurationMS int64  `json:"duration_ms"`
}

// HasStartedSteps reports whether any step of the workflow started. If so, the job
// may have had side effects and must not be retried automatically (rule no-rerun-after-effects).
func (r *Result) HasStartedSteps() bool {
	for _, step := range r.Steps {
		if step.Outcome != Skipped {
			return true
		}
	}
	return false
}

// NewResult returns a result for a plan.
func NewResult(p *Plan, status Status, reason Reason, message string) *Result {
	return &Result{JobRef: p.JobRef, Name: p.Name, Plan: p.Digest, Row: p.Row, Result: status, Reason: reason, Message: message}
}

// Key is the key of the result's plan.
func (r *Result) Key() string { return r.formatKey(r.Row.Index) }

// Conclusion returns the status after `continue-on-error` is applied, which is what dependents see.
func (r *Result) Conclusion() Status {
	if r.Tolerated {
		return Success
	}
	return r.Result
}

// FailsRun reports whether the result fails the run.
func (r *Result) FailsRun() bool { return r.Conclusion() == Failure || r.Conclusion() == Cancelled }

package validate

import (
	"cmp"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
)

// Result is the status of a workflow. The values are those of buildkite-gha.
type Result string

// The results, from best to worst. Only the first three are a success.
const (
	NotApplicable   Result = "not-applicable" // the event does not trigger the workflow
	Compilable      Result = "compilable"     // no profile was given
	Admitted        Result = "admitted"
	ContextRequired Result = "context-required" // the result depends on a real webhook and diff
	Indeterminate   Result = "indeterminate"    // a file or source could not be read
	NotAdmitted     Result = "not-admitted"
	Incompatible    Result = "incompatible"
)

var resultsBySeverity = []Result{NotApplicable, Compilable, Admitted, ContextRequired, Indeterminate, NotAdmitted, Incompatible}

var resultByErrorClass = map[diag.Class]Result{
	diag.Evidence: ContextRequired, diag.Unavailable: Indeterminate, diag.Refused: NotAdmitted, diag.Setup: NotAdmitted,
}

// IsSuccess reports whether r lets the command exit with status 0.
func (r Result) IsSuccess() bool { return r.getSeverity() < ContextRequired.getSeverity() }

func (r Result) getSeverity() int { return slices.Index(resultsBySeverity, r) }

func selectWorse(a, b Result) Result { return resultsBySeverity[max(a.getSeverity(), b.getSeverity())] }

// A Report is the result and the diagnostics of one workflow.
type Report struct {
	Path        string    `json:"path"`
	Result      Result    `json:"result"`
	Diagnostics diag.List `json:"diagnostics"`

	// With [Options.AllEvents], the fields above combine these.
	Validation  *Report      `json:"validation,omitempty"`
	Evaluations []Evaluation `json:"evaluations,omitzero"`
}

// An Evaluation is the report for one of the events that a workflow declares.
type Evaluation struct {
	Event  string  `json:"event"`
	Report *Report `json:"report"`
}

func (r *Report) addDiagnostic(d *diag.Diagnostic) {
	r.Diagnostics = append(r.Diagnostics, d)
	if d.Severity == diag.Error {
		r.Result = selectWorse(r.Result, cmp.Or(resultByErrorClass[d.Class], Incompatible))
	}
}

func (r *Report) addEvaluation(eventName string, evaluation *Report) {
	r.Evaluations = append(r.Evaluations, Evaluation{eventName, evaluation})
	r.Result = selectWorse(r.Result, evaluation.Result)
	r.Diagnostics = append(diag.List{}, slices.Concat(r.Diagnostics, evaluation.Diagnostics).Sorted()...)
}

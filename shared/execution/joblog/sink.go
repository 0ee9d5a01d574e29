package joblog

import "time"

// A Sink displays or stores one job's log. All its input is masked, valid UTF-8, and free of control sequences
// other than colour. A [Log] makes one call at a time.
type Sink interface {
	// WriteOutput receives a batch of lines, each ending in "\n". Only a very long line arrives in parts, and then the
	// next call is a WriteOutput that continues or ends it. WriteOutput must not retain p.
	WriteOutput(step *StepInfo, p []byte)
	// WriteNote receives everything that is not plain output.
	WriteNote(step *StepInfo, note Note)
}

// StepInfo names a step. The pointer is the same in every call about that step.
type StepInfo struct {
	Name  string
	Depth int // 0 for a step of the job, 1 inside its composite action, and so on
}

// A Note is a [StepStarted], [StepEnded], [GroupStarted], [GroupEnded],
// [Details], [Debug], [Annotation] or [Summary].
type Note interface{ isNote() }

// StepStarted comes before anything else about a step.
type StepStarted struct{}

// StepEnded gives a step's outcome. Output of its background processes may follow.
type StepEnded struct {
	Outcome  Outcome
	Duration time.Duration
}

// An Outcome is how a step ended. The first four are GitHub's words.
type Outcome string

// The outcomes of a step.
const (
	Success   Outcome = "success"
	Failure   Outcome = "failure"
	Cancelled Outcome = "cancelled"
	Skipped   Outcome = "skipped"
	Tolerated Outcome = "tolerated" // failed, with continue-on-error
)

// GroupStarted opens a group of lines. Groups do not nest, and end with their step.
type GroupStarted struct{ Title string }

// GroupEnded closes the open group.
type GroupEnded struct{}

// Details is a collapsed group of the runner's own, such as a step's script and inputs.
type Details struct{ Title, Body string }

// Debug is a message that exists only when debugging is on.
type Debug struct{ Message string }

// Summary is a step's summary.
type Summary struct{ Markdown string }

// A Level is the severity of an annotation.
type Level string

// The levels of an annotation.
const (
	Notice  Level = "notice"
	Warning Level = "warning"
	Error   Level = "error"
)

// An Annotation is a message for both the log and the run's summary. Positions
// count from 1, and are 0 where unknown.
type Annotation struct {
	Level                            Level
	Message, Title, Code             string
	File                             string // relative to the workspace, if inside it
	Line, EndLine, Column, EndColumn int

	// Source is the line of output that a problem matcher made this from. The
	// log shows it instead of Message; it is not sent as Output.
	Source string
	// LogOnly is set past a step's tenth annotation of a level, where GitHub stops listing them.
	LogOnly bool
}

func (StepStarted) isNote()  {}
func (StepEnded) isNote()    {}
func (GroupStarted) isNote() {}
func (GroupEnded) isNote()   {}
func (Details) isNote()      {}
func (Debug) isNote()        {}
func (Summary) isNote()      {}
func (Annotation) isNote()   {}

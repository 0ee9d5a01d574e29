// Package pipeline converts admitted plans to Buildkite steps.
//
// [BuildSteps] returns the steps of a workflow and their dependencies, and [Settings.RenderUploads]
// encodes them as pipeline uploads. Both are deterministic, so a job finds its own step by building
// the steps again. A step's command contains no user text, only a [Pin]; the runtime reads
// everything else from artifacts that it verifies against that pin.
package pipeline

import (
	"encoding/json/v2"
	"path"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Kind is the purpose of a [Step].
type Kind int

// The kinds of step.
const (
	JobStep       Kind = iota // runs a plan
	SkippedStep               // shows a job that is known not to run, and uses no agent
	StageStep                 // plans deferred jobs, and uploads them and their dependents
	AbortedStep               // reports the result of a deferred job that got no plans
	GateStep                  // enters or leaves a concurrency group for a whole workflow
	HoldStep                  // keeps a gate closed until another step has finished
	OutputsStep               // fails if a call's outputs cannot be evaluated
	SupersedeStep             // cancels older builds' jobs in a concurrency group
	RefusalStep               // fails with the diagnostics of a workflow that cannot run
	ApprovalStep              // blocks a job until a reviewer of its environment approves
)

// A Workflow is the steps of one top-level workflow, in dependency order.
type Workflow struct {
	Name  string // as in the stream
	Title string
	Event string
	// IsSecondRun means that another workflow of the build has the same Title.
	IsSecondRun bool
	Steps       []*Step
}

// A Step is one Buildkite step.
type Step struct {
	Kind      Kind
	Key       string
	Label     string
	DependsOn []Dependency

	Node          *plan.Node   // the job that the step belongs to, if any
	Plan          *stream.Plan // of a JobStep, SkippedStep or AbortedStep
	DeferredNodes []*plan.Node // the jobs that a StageStep plans
	Message       string       // the reason for a SkippedStep, or for a RefusalStep that has no diagnostics
	// Environment is set on an ApprovalStep and on the JobStep that depends on it.
	Environment *stream.Environment

	// AllowsUpstreamFailure means that the step can start although a transitive dependency failed.
	AllowsUpstreamFailure bool

	// Group is the concurrency group that the step is a member of, or that a SupersedeStep cancels.
	Group string
	Limit int
	// IsEager makes the step wait only for the running members of Group, not for those queued ahead.
	IsEager bool
	// EnclosingGroups are the groups whose cancel-in-progress applies to the step.
	EnclosingGroups []string
	// Closer is set on the GateStep that enters a group, and is the one that leaves it.
	Closer *Step
}

// A Dependency is an entry of depends_on.
type Dependency struct {
	Step         string `json:"step"`
	AllowFailure bool   `json:"allow_failure,omitzero"`
}

// MarshalJSON writes only the key unless AllowFailure is set.
func (d Dependency) MarshalJSON() ([]byte, error) {
	if !d.AllowFailure {
		return json.Marshal(d.Step)
	}
	type withoutMethods Dependency
	return json.Marshal(withoutMethods(d))
}

// SubjectDigest identifies the step in its [Pin]. It is the plan's digest if the step has a plan.
func (s *Step) SubjectDigest() stream.Digest {
	if s.Plan != nil && s.Plan.Digest != "" {
		return s.Plan.Digest
	}
	return stream.ComputeDigest(s.Key)
}

// AllowsDependencyFailure reports whether Buildkite starts the step after a direct dependency failed.
func (s *Step) AllowsDependencyFailure() bool {
	return slices.ContainsFunc(s.DependsOn, func(d Dependency) bool { return d.AllowFailure })
}

// StartsRuntime reports whether the step's command starts the runtime, and therefore contains a [Pin].
func (s *Step) StartsRuntime() bool {
	return s.Kind != SkippedStep && s.Kind != GateStep && s.Kind != HoldStep && s.Kind != ApprovalStep
}

// RunsInUploader reports whether the step has no dependencies and is executed by the uploading job, to save an agent.
func (s *Step) RunsInUploader() bool { return s.Kind == SupersedeStep && len(s.DependsOn) == 0 }

// NewRefusedWorkflow returns a workflow whose only step fails with message.
func NewRefusedWorkflow(name, message string) *Workflow {
	refusal := &Step{Kind: RefusalStep, Key: formatKey(name, "", "-invalid"), Label: path.Base(name) + " cannot run", Message: message}
	return &Workflow{Name: name, Title: name, Steps: []*Step{refusal}}
}

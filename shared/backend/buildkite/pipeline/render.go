package pipeline

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
)

// Buildkite's limits.
const (
	maxStepsPerUpload  = 500
	maxSkipReasonBytes = 70
)

// The exit statuses that have a rule in a step's definition.
const (
	ExitTolerated = 3  // the job failed with continue-on-error
	ExitOutage    = 75 // a machine or service failed before any workflow step started
)

const outageRetryLimit = 2

// An Upload is one pipeline document. Buildkite adds either all its steps or none.
type Upload struct {
	JSON     []byte
	FirstKey string // of its first command step
}

type document struct {
	Steps []*groupDefinition `json:"steps"`
}

type groupDefinition struct {
	Group string            `json:"group"`
	Steps []*stepDefinition `json:"steps"`
}

type stepDefinition struct {
	Key       string       `json:"key"`
	Label     string       `json:"label,omitempty"`
	Skip      string       `json:"skip,omitempty"`
	DependsOn []Dependency `json:"depends_on"` // an empty list removes the implicit dependency on earlier block steps
	Command   string       `json:"command,omitempty"`
	blockAttributes
	AllowDependencyFailure bool `json:"allow_dependency_failure,omitzero"`

	Agents map[string]string  `json:"agents,omitempty"`
	Image  string             `json:"image,omitempty"`
	Cache  config.CacheVolume `json:"cache,omitzero"`
	Env    map[string]string  `json:"env,omitempty"`

	Concurrency       int    `json:"concurrency,omitzero"`
	ConcurrencyGroup  string `json:"concurrency_group,omitempty"`
	ConcurrencyMethod string `json:"concurrency_method,omitempty"`

	Retry    retryRules       `json:"retry,omitzero"`
	SoftFail []exitStatusRule `json:"soft_fail,omitempty"`
	Notify   []notification   `json:"notify,omitempty"`
}

type retryRules struct {
	Automatic exitStatusRule  `json:"automatic"`
	Manual    manualRetryRule `json:"manual,omitzero"`
}

type manualRetryRule struct {
	Allowed        *bool  `json:"allowed,omitzero"`
	Reason         string `json:"reason,omitzero"`
	PermitOnPassed bool   `json:"permit_on_passed,omitzero"`
}

type exitStatusRule struct {
	ExitStatus int `json:"exit_status"`
	Limit      int `json:"limit,omitzero"`
}

type notification struct {
	Check githubCheck `json:"github_check"`
}

type githubCheck struct {
	Name string `json:"name"`
}

// FilterUploadedSteps returns the steps of workflow that become Buildkite steps.
func (s *Settings) FilterUploadedSteps(workflow *Workflow) []*Step {
	return slices.DeleteFunc(slices.Clone(workflow.Steps), func(step *Step) bool {
		return step.Kind == SupersedeStep && (!s.CanCancel || step.RunsInUploader())
	})
}

// RenderUploads encodes workflows as the fewest uploads within Buildkite's limit. They must be uploaded in order.
func (s *Settings) RenderUploads(workflows []*Workflow, pin Pin) []Upload {
	var writer uploadWriter
	for _, workflow := range workflows {
		steps := s.FilterUploadedSteps(workflow)
		isSplit := writer.stepCount+len(steps) > maxStepsPerUpload
		if isSplit {
			steps = moveClosersToOpeners(steps)
		}
		for index, step := range steps {
			if writer.stepCount == maxStepsPerUpload || writer.stepCount == maxStepsPerUpload-1 && step.Closer != nil {
				writer.flushUpload()
			}
			if index == 0 || writer.stepCount == 0 {
				writer.startGroup(workflow.formatGroupLabel())
			}
			definition := s.defineStep(workflow, step, pin)
			// The jobs of a split workflow are queued behind their own gate's closer.
			definition.setConcurrency(step, pin, step.IsEager || isSplit && step.Kind == JobStep)
			writer.addStep(definition)
		}
	}
	writer.flushUpload()
	return writer.uploads
}

// An uploadWriter collects step definitions into uploads.
type uploadWriter struct {
	uploads   []Upload
	pending   document
	stepCount int // in pending
	firstKey  string
}

func (w *uploadWriter) startGroup(label string) {
	w.pending.Steps = append(w.pending.Steps, &groupDefinition{Group: label})
}

func (w *uploadWriter) addStep(definition *stepDefinition) {
	group := w.pending.Steps[len(w.pending.Steps)-1]
	group.Steps = append(group.Steps, definition)
	w.stepCount++
	if w.firstKey == "" && definition.Block == "" {
		w.firstKey = definition.Key
	}
}

func (w *uploadWriter) flushUpload() {
	if w.stepCount == 0 {
		return
	}
	encoded, _ := json.Marshal(w.pending, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // these types always encode
	*w = uploadWriter{uploads: append(w.uploads, Upload{append(encoded, '\n'), w.firstKey})}
}

// moveClosersToOpeners puts both steps of each gate in one upload, so that a gate is never open without its closer.
func moveClosersToOpeners(steps []*Step) (reordered []*Step) {
	isMoved := map[*Step]bool{}
	for _, step := range steps {
		if !isMoved[step] {
			reordered = append(reordered, step)
		}
		if step.Closer != nil {
			reordered = append(reordered, step.Closer)
			isMoved[step.Closer] = true
		}
	}
	return reordered
}

func (s *Settings) defineStep(workflow *Workflow, step *Step, pin Pin) *stepDefinition {
	definition := &stepDefinition{Key: step.Key}
	definition.setDependencies(step.DependsOn)
	if step.Kind == ApprovalStep {
		definition.blockAttributes = newBlockAttributes(step)
		return definition
	}
	definition.Label = formatLabel(step.Label)
	definition.Command = "true"
	if step.Plan != nil {
		definition.Notify = []notification{{githubCheck{workflow.formatCheckName(step)}}}
	}
	if step.Kind == SkippedStep {
		definition.Skip = ansi.TruncateUTF8(diag.ToPrintable(step.Message), maxSkipReasonBytes)
		definition.setPlacement(s.ImporterPlacement) // a cluster need not have a default queue
		return definition
	}

	placement := s.ImporterPlacement
	if step.Kind == JobStep {
		placement = s.ResolveTarget(step.Plan).Placement
		if step.Node.Definition.ContinueOnError != nil {
			definition.SoftFail = []exitStatusRule{{ExitStatus: ExitTolerated}}
		}
	}
	definition.setPlacement(placement)
	if step.StartsRuntime() {
		pin.Subject = step.SubjectDigest()
		definition.Command = pin.formatBootstrap(placement.Platform, s.Programs[placement.Platform][Runtime])
		definition.Retry = newRetryRules(step)
	}
	definition.Command += formatMarkerComment(placement.Platform, step.EnclosingGroups)
	return definition
}

// setDependencies uses the shorter allow_dependency_failure if every dependency may fail.
func (d *stepDefinition) setDependencies(dependencies []Dependency) {
	d.DependsOn = slices.Clone(dependencies)
	d.AllowDependencyFailure = len(dependencies) > 1 &&
		!slices.ContainsFunc(dependencies, func(dependency Dependency) bool { return !dependency.AllowFailure })
	if d.AllowDependencyFailure {
		for i := range d.DependsOn {
			d.DependsOn[i].AllowFailure = false
		}
	}
}

func (d *stepDefinition) setPlacement(placement config.Placement) {
	d.Image = placement.Image
	d.Cache = placement.Cache
	d.Env = map[string]string{"BUILDKITE_SKIP_CHECKOUT": "true"}
	if placement.Queue != "" {
		d.Agents = map[string]string{"queue": placement.Queue}
		maps.Copy(d.Agents, placement.Agents)
	}
}

func (d *stepDefinition) setConcurrency(step *Step, pin Pin, isEager bool) {
	if step.Limit == 0 {
		return
	}
	d.Concurrency = step.Limit
	d.ConcurrencyGroup = step.Group
	if step.Group == "" { // max-parallel, which applies within one build
		d.ConcurrencyGroup = "gha-" + pin.ImporterID + "/" + computeShortHash(FormatNodeKey(step.Node))
	}
	if isEager {
		d.ConcurrencyMethod = "eager"
	}
}

// newRetryRules returns the rules of a step that starts the runtime. Only [ExitOutage] is
// retried automatically, never a lost agent or a signal (rule no-rerun-after-effects).
func newRetryRules(step *Step) retryRules {
	rules := retryRules{Automatic: exitStatusRule{ExitOutage, outageRetryLimit}}
	switch {
	case step.Environment != nil: // a retry would not wait for the block step again
		rules.Manual = manualRetryRule{Allowed: new(false), Reason: "An approval covers one attempt. Rebuild to request another."}
	case step.Kind == JobStep && step.AllowsUpstreamFailure: // it may have passed on a failure that a retry has replaced
		rules.Manual.PermitOnPassed = true
	}
	return rules
}

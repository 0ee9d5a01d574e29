package buildkite

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// A record is the artifact that the importer, or a stage, passes to the steps that it uploads.
type record struct {
	Version string `json:"version"`
	pipeline.Settings
	// Stream is the digest of the admitted stream without its events.
	Stream stream.Digest `json:"stream"`
	Events []storedEvent `json:"events"`
	// ImporterDiagnostics are what the importing agent's policy added after the admission.
	ImporterDiagnostics diag.List `json:"importer_diagnostics,omitempty"`
	// Stages are those that led to this record, in order.
	Stages []stageRecord `json:"stages,omitempty"`
}

// A run is an admitted stream, with the expansions of the stages in its record.
type run struct {
	job    *Job
	pin    pipeline.Pin
	record record

	stream    *stream.Stream
	policy    policy.Options
	workflows []*plan.WorkflowInstance
	// agentDiagnostics are what this agent's policy added after the admission.
	agentDiagnostics diag.List

	state        *jobstate.State
	stageResults pipeline.StageResults
}

// newRun verifies the admission of s, and applies this agent's policy.
func (j *Job) newRun(s *stream.Stream, pin pipeline.Pin, rec record) (*run, error) {
	settings := *j.Config
	settings.Runners = rec.Runners // the policy applies to the queues that the importer chose
	admittedCount := len(s.Diagnostics)
	workflows, policyOptions, err := policy.CheckAdmission(s, &settings)
	if err != nil {
		return nil, err
	}
	r := &run{
		job: j, pin: pin, record: rec, stream: s, policy: policyOptions,
		agentDiagnostics: slices.Clone(s.Diagnostics[admittedCount:]),
		state:            jobstate.New(s, rec.Runners, policyOptions),
		stageResults:     pipeline.StageResults{},
	}
	s.Diagnostics = append(s.Diagnostics, rec.ImporterDiagnostics...)
	isRefused := s.FindFailedWorkflows()
	r.workflows = slices.DeleteFunc(workflows, func(root *plan.WorkflowInstance) bool { return isRefused[root.TopLevel.Name()] })
	return r, nil
}

// loadRun downloads and verifies what pin refers to. If the bootstrap has already
// downloaded the inputs into bootstrapDir, it reads and removes those instead.
func (j *Job) loadRun(ctx context.Context, pin pipeline.Pin, bootstrapDir string) (*run, error) {
	downloadDir, err := j.createTempDir("input")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(downloadDir)
	inputDir, recordDir, err := j.downloadInputs(ctx, pin, bootstrapDir, downloadDir)
	defer os.RemoveAll(inputDir) // the job gets its own copy of the event
	if err != nil {
		return nil, classifyError(fmt.Errorf("fetching the plans: %w", err))
	}
	rec, err := readRecord(recordDir, pin.Record)
	if err != nil {
		return nil, newRefusalErrorf("the upload's record: %w", err)
	}
	if rec.Version != version.Get() {
		return nil, newRefusalErrorf("a plan runs only on the version that made it: expected %s, got %s", rec.Version, version.Get())
	}
	s, err := rec.readStream(inputDir)
	if err != nil {
		return nil, newRefusalErrorf("%w", err)
	}
	r, err := j.newRun(s, pin, rec)
	if err != nil {
		return nil, newRefusalErrorf("%w", err)
	}
	return r, r.replayStages(ctx)
}

func (j *Job) downloadInputs(ctx context.Context, pin pipeline.Pin, bootstrapDir, downloadDir string) (inputDir, recordDir string, _ error) {
	joinArtifactDir := func(root, subdirectory string) string {
		return filepath.Join(root, filepath.FromSlash(pin.ArtifactPath(subdirectory, "")))
	}
	inputDir = joinArtifactDir(bootstrapDir, pipeline.InputDir)
	if _, err := os.Stat(inputDir); bootstrapDir == "" || err != nil {
		inputDir = joinArtifactDir(downloadDir, pipeline.InputDir)
		if err := j.Agent.Download(ctx, pin.ImporterID, downloadDir, pin.ArtifactPath(pipeline.InputDir, "*")); err != nil {
			return inputDir, "", err
		}
	}
	if pin.StageID == "" {
		return inputDir, inputDir, nil
	}
	err := j.Agent.Download(ctx, pin.StageID, downloadDir, pin.ArtifactPath(pipeline.StageDir, pipeline.FormatHex(pin.Record)))
	return inputDir, joinArtifactDir(downloadDir, pipeline.StageDir), err
}

func readRecord(dir string, digest stream.Digest) (rec record, _ error) {
	data, err := readByDigest(dir, digest)
	if err != nil {
		return rec, err
	}
	err = json.Unmarshal(data, &rec)
	return rec, err
}

func (rec *record) readStream(inputDir string) (*stream.Stream, error) {
	data, err := readByDigest(inputDir, rec.Stream)
	if err != nil {
		return nil, fmt.Errorf("the plans: %w", err)
	}
	s, err := stream.Read(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the plans: %w", err)
	}
	for _, stored := range rec.Events {
		event, err := stored.loadEvent(inputDir)
		if err != nil {
			return nil, fmt.Errorf("the event: %w", err)
		}
		s.Events = append(s.Events, event)
	}
	return s, nil
}

// buildSteps returns the steps of every workflow that is triggered or invalid.
func (r *run) buildSteps() (workflows []*pipeline.Workflow) {
	for _, name := range slices.Sorted(maps.Keys(r.stream.FindFailedWorkflows())) {
		workflows = append(workflows, pipeline.NewRefusedWorkflow(name, ""))
	}
	for _, root := range r.workflows {
		workflows = append(workflows, pipeline.BuildSteps(r.state.ApplyExpansions(root), r.stageResults))
	}
	return workflows
}

// walkNodes visits every job of every workflow, with expanded jobs in place of deferred ones.
func (r *run) walkNodes(visit func(*plan.Node)) {
	for _, root := range r.workflows {
		r.state.Walk(root, visit)
	}
}

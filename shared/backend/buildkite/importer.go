package buildkite

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// dryRunJobID is the importer's ID in a dry run.
const dryRunJobID = "00000000-0000-0000-0000-000000000000"

// An Import is a stream that is ready to upload.
type Import struct {
	run       *run
	artifacts artifactBatch
}

// PrepareImport verifies the admitted stream s and resolves the queue of each plan. A dry run makes no request.
func (j *Job) PrepareImport(ctx context.Context, s *stream.Stream) (*Import, error) {
	pin := pipeline.Pin{ImporterID: dryRunJobID}
	if j.Agent != nil {
		if runtime.GOOS == "windows" { // the steps on the importer's queue have POSIX commands
			return nil, errors.New("the importer runs on Linux or macOS, and sends jobs to Windows agents from there")
		}
		pin.ImporterID = j.Env.ID
	}
	r, err := j.newRun(s, pin, record{Version: version.Get(),
		Runners:           j.Config.Runners,
		CanCancel:         j.Canceller != nil,
		ImporterPlacement: config.Placement{Queue: j.Env.Queue, Platform: hostPlatform}})
	if err != nil {
		return nil, err
	}
	// A job whose need was filtered out of the stream would be skipped, in a build that passes.
	if _, err := jobstate.Select(r.workflows, jobstate.Filter{}); err != nil {
		return nil, err
	}
	if err := r.checkSomeJobRuns(); err != nil {
		return nil, err
	}
	isRefused := s.FindFailedWorkflows()
	plans := slices.DeleteFunc(slices.Clone(s.Plans), func(p *stream.Plan) bool { return isRefused[p.Workflow] || p.Skip || p.Runner.Skipped != "" })
	if err := r.resolveQueues(ctx, plans); err != nil {
		return nil, err
	}
	programPaths, err := r.collectPrograms(plans)
	if err != nil {
		return nil, err
	}
	inputs, err := r.encodeInputs()
	if err != nil {
		return nil, err
	}
	return &Import{r, r.nameArtifacts(programPaths, inputs)}, nil
}

// encodeInputs returns the event payloads, the stream and the record, and completes the record and the pin.
func (r *run) encodeInputs() (inputs [][]byte, _ error) {
	for _, event := range r.stream.Events {
		stored, payload, err := splitEvent(event)
		if err != nil {
			return nil, err
		}
		r.record.Events = append(r.record.Events, stored)
		inputs = append(inputs, payload)
	}
	admitted := *r.stream
	admitted.Events = nil
	admitted.Results = nil
	// The admission does not cover this agent's diagnostics, so they travel in the record.
	admitted.Diagnostics = admitted.Diagnostics[:len(admitted.Diagnostics)-len(r.agentDiagnostics)]
	r.record.ImporterDiagnostics = r.agentDiagnostics
	var encodedStream bytes.Buffer
	if err := admitted.Write(&encodedStream); err != nil {
		return nil, err
	}
	r.record.Stream = computeDigest(encodedStream.Bytes())
	encodedRecord, err := json.Marshal(r.record)
	if err != nil {
		return nil, err
	}
	r.pin.Record = computeDigest(encodedRecord)
	r.pin.ImportTag = pipeline.AbbreviateDigest(r.pin.Record)
	return append(inputs, encodedStream.Bytes(), encodedRecord), nil
}

// nameArtifacts assigns artifact paths. Each input's name ends in the abbreviated digest
// of every runtime, so that a bootstrap downloads its runtime and the inputs with one search.
func (r *run) nameArtifacts(programPaths map[stream.Digest]string, inputs [][]byte) artifactBatch {
	batch := artifactBatch{map[string][]byte{}, map[string]string{}}
	for digest, path := range programPaths {
		batch.localPaths[r.pin.ArtifactPath(pipeline.ProgramDir, pipeline.FormatHex(digest))] = path
	}
	var suffix strings.Builder
	for _, platform := range slices.Sorted(maps.Keys(r.record.Programs)) {
		suffix.WriteString("." + pipeline.AbbreviateDigest(r.record.Programs[platform][pipeline.Runtime]))
	}
	for _, data := range inputs {
		batch.contents[r.pin.ArtifactPath(pipeline.InputDir, pipeline.FormatHex(computeDigest(data))+suffix.String())] = data
	}
	return batch
}

// RenderUploads returns the pipelines that [Import.Publish] would upload, and logs their warnings.
func (i *Import) RenderUploads() []pipeline.Upload {
	workflows := i.run.buildSteps()
	for _, warning := range i.run.collectWarnings(workflows) {
		i.run.job.Logf("%s", warning)
	}
	return i.run.record.RenderUploads(workflows, i.run.pin)
}

// Publish uploads the artifacts and adds the steps to the build.
func (i *Import) Publish(ctx context.Context) error {
	return i.run.publishSteps(ctx, i.artifacts, (*run).buildSteps)
}

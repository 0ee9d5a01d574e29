package buildkite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	manifestDir = "gha/result/"
	// maxManifestBytes allows for 1 MiB of fully escaped outputs and thousands of artifact records.
	maxManifestBytes = 16 << 20
)

// A manifest is the artifact in which a job publishes its result. It also summarizes
// the job's transitive needs, so that a dependent fetches only its direct needs.
type manifest struct {
	ImporterID string              `json:"importer"`
	Result     stream.Result       `json:"result"` // its Artifacts include those of transitive needs
	Upstream   plan.UpstreamStatus `json:"upstream"`
	// StepsToRetry are the failed steps that the result depends on, and the steps between those and this one.
	StepsToRetry []string `json:"steps_to_retry,omitempty"`
	// RequiresRetry means that the job did not fail, but its step does, because it skipped work after a failure.
	RequiresRetry bool `json:"requires_retry,omitempty"`
	// Attestation is a token from [agent.Client.CreateAttestation]. Only a failed step needs one: a step
	// that passed has published its own manifest, so a forged manifest is detected as a duplicate.
	Attestation string `json:"attestation,omitempty"`

	artifactPath string
}

func (m *manifest) failsStep() bool { return m.Result.FailsRun() || m.RequiresRetry }

// publishManifest uploads m as an artifact of the running job, named by its digest.
func (r *run) publishManifest(ctx context.Context, m *manifest) (err error) {
	m.ImporterID = r.pin.ImporterID
	if m.failsStep() {
		m.Attestation, err = r.job.Agent.CreateAttestation(ctx)
		if err != nil {
			r.job.Logf("later jobs will refuse this result: %v", err)
		}
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	path := manifestDir + pipeline.FormatHex(computeDigest(data)) + ".json"
	return r.job.uploadArtifacts(ctx, artifactBatch{contents: map[string][]byte{path: data}})
}

// fetchManifest returns the manifest of the latest job of p's step, or nil if there is none.
func (r *run) fetchManifest(ctx context.Context, p *stream.Plan) (*manifest, error) {
	dir, err := r.job.createTempDir("result")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	err = r.job.Agent.DownloadFromStep(ctx, pipeline.FormatPlanKey(p), dir, manifestDir+"*")
	if errors.Is(err, agent.ErrNoArtifact) {
		return nil, nil
	} else if err != nil {
		return nil, classifyError(fmt.Errorf("fetching the result of %s: %w", p.Name, err))
	}
	m, err := readManifest(filepath.Join(dir, filepath.FromSlash(manifestDir)))
	if err != nil {
		return nil, newRefusalErrorf("the result of %s: %w", p.Name, err)
	}
	if m.ImporterID != r.pin.ImporterID || m.Result.Plan != p.Digest || m.Result.Key() != p.Key() {
		return nil, newRefusalErrorf("the result of %s: the manifest is that of another plan: expected plan %s of importer %s, got %.80q of %.40q",
			p.Name, p.Digest, r.pin.ImporterID, m.Result.Plan, m.ImporterID)
	}
	return m, nil
}

// verifyManifest checks m against the outcome of p's step and, if that failed, against its attestation.
// An agent can be lost after the upload, and a workflow step that has the agent token can upload a manifest.
func (r *run) verifyManifest(ctx context.Context, p *stream.Plan, m *manifest) error {
	stepKey := pipeline.FormatPlanKey(p)
	outcome, err := r.job.Agent.GetStepAttribute(ctx, stepKey, "outcome")
	if err != nil {
		return classifyError(err)
	}
	if !m.failsStep() {
		if outcome != "passed" && outcome != "soft_failed" {
			return newRefusalErrorf("the result of %s is %s, but its step has not passed", p.Name, m.Result.Result)
		}
		return nil
	}
	if outcome != "hard_failed" && outcome != "errored" {
		return newRefusalErrorf("the result of %s is %s, but its step has not failed", p.Name, m.Result.Result)
	}
	if err := r.job.Agent.VerifyUploader(ctx, stepKey, m.artifactPath, m.Attestation); err != nil {
		return classifyError(fmt.Errorf("the result of %s: %w", p.Name, err))
	}
	return nil
}

// readManifest reads the only file in dir, and verifies it against the digest in its name.
func readManifest(dir string) (*manifest, error) {
	entries, err := os.ReadDir(dir)
	if err != nil || len(entries) != 1 {
		return nil, fmt.Errorf("expected one manifest, got %d", len(entries))
	}
	if info, err := entries[0].Info(); err != nil || info.Size() > maxManifestBytes {
		return nil, fmt.Errorf("the manifest exceeds the limit of %d MiB", maxManifestBytes>>20)
	}
	name := entries[0].Name()
	data, err := readVerifiedFile(filepath.Join(dir, name), stream.Digest("sha256:"+strings.TrimSuffix(name, ".json")))
	if err != nil {
		return nil, err
	}
	m := &manifest{artifactPath: manifestDir + name}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, err
	}
	switch m.Result.Result {
	case stream.Success, stream.Failure, stream.Cancelled, stream.Skipped:
		return m, nil
	}
	return nil, fmt.Errorf("the manifest has the unknown status %.20q", m.Result.Result)
}

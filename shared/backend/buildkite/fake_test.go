package buildkite

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A fakeBuild is an in-memory Buildkite build. It has no scheduler: a test runs each step itself.
type fakeBuild struct {
	t         *testing.T
	jobCount  int
	commands  map[string]string // by step key
	outcomes  map[string]string // by step key
	metaData  map[string]string
	artifacts []*fakeArtifact

	isOIDCDisabled bool
	uploadErr      error // returned by each artifact upload
}

type fakeArtifact struct {
	jobID, stepKey, path string
	content              []byte
}

// A fakeAgent is the [Agent] of one job. Its other methods panic.
type fakeAgent struct {
	Agent
	build          *fakeBuild
	jobID, stepKey string
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o700)
}

// compileWorkflow returns the admitted stream of ci.yml, whose jobs are given as YAML.
func compileWorkflow(t *testing.T, jobs string) *stream.Stream {
	t.Helper()
	dir := t.TempDir()
	requireNoError(t, writeFile(filepath.Join(dir, ".github/workflows/ci.yml"), []byte("on: push\njobs:"+jobs)))
	settings := &config.Config{}
	rules, err := settings.ResolvePolicy(config.Hosted)
	requireNoError(t, err)
	s := stream.New(dir)
	requireNoError(t, compiler.Compile(t.Context(), s, compiler.Options{
		Targets: parse.FindTargets(dir, []string{"."}), Config: settings,
		Event: event.Options{Name: "push"}, Policy: policy.Options{Profile: config.Hosted, Policy: rules},
	}))
	if s.Diagnostics.HasErrors() {
		t.Fatal(s.Diagnostics)
	}
	return s
}

// importWorkflow returns a build into which ci.yml has been imported.
func importWorkflow(t *testing.T, jobs string) *fakeBuild {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the importer does not run on Windows")
	}
	binDir := t.TempDir()
	requireNoError(t, writeFile(filepath.Join(binDir, pipeline.Runtime), []byte("#!/bin/sh\n")))
	t.Setenv("PATH", binDir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	build := &fakeBuild{t: t, commands: map[string]string{}, outcomes: map[string]string{}, metaData: map[string]string{}}
	prepared, err := build.startJob("importer").PrepareImport(t.Context(), compileWorkflow(t, jobs))
	requireNoError(t, err)
	requireNoError(t, prepared.Publish(t.Context()))
	return build
}

func (b *fakeBuild) startJob(stepKey string) *Job {
	b.jobCount++
	jobID := fmt.Sprintf("00000000-0000-0000-0000-%012d", b.jobCount)
	job := &Job{Agent: &fakeAgent{build: b, jobID: jobID, stepKey: stepKey}, Env: JobEnv{ID: jobID}, Config: &config.Config{}, Logf: b.t.Logf}
	requireNoError(b.t, job.Open())
	b.t.Cleanup(job.Close)
	return job
}

// runStep runs the step gha:ci:NAME, with execute in place of the runner, and records its outcome.
func (b *fakeBuild) runStep(name string, execute executeFunc) (*stream.Result, error) {
	b.t.Helper()
	stepKey := "gha:ci:" + name
	pin, err := pipeline.FindPin(b.commands[stepKey])
	requireNoError(b.t, err)
	r, err := b.startJob(stepKey).loadRun(b.t.Context(), pin, "")
	if err != nil {
		return nil, err
	}
	result, err := r.runPinnedStep(b.t.Context(), &logSink{output: io.Discard}, execute)
	b.outcomes[stepKey] = "passed"
	if err != nil || ComputeExitStatus(result) != 0 {
		b.outcomes[stepKey] = "hard_failed"
	}
	return result, err
}

// findArtifact returns the last artifact of the step stepKey whose path matches pattern.
func (b *fakeBuild) findArtifact(stepKey, pattern string) *fakeArtifact {
	b.t.Helper()
	for _, artifact := range slices.Backward(b.artifacts) {
		if isMatch, _ := path.Match(pattern, artifact.path); isMatch && artifact.stepKey == stepKey {
			return artifact
		}
	}
	b.t.Fatalf("step %s has no artifact %s", stepKey, pattern)
	return nil
}

func (a *fakeAgent) UploadPipeline(_ context.Context, document []byte) error {
	var parsed struct {
		Steps []struct {
			Steps []struct{ Key, Command string }
		}
	}
	if err := json.Unmarshal(document, &parsed); err != nil {
		return err
	}
	for _, group := range parsed.Steps {
		for _, step := range group.Steps {
			if a.build.commands[step.Key] != "" {
				return fmt.Errorf("duplicate key %s", step.Key)
			}
			a.build.commands[step.Key] = step.Command
		}
	}
	return nil
}

func (a *fakeAgent) GetStepAttribute(_ context.Context, stepKey, attribute string) (string, error) {
	if attribute == "outcome" {
		return a.build.outcomes[stepKey], nil
	}
	return a.build.commands[stepKey], nil
}

func (a *fakeAgent) UploadArtifacts(_ context.Context, dir string, paths ...string) error {
	if a.build.uploadErr != nil {
		return a.build.uploadErr
	}
	for _, path := range paths {
		content, err := os.ReadFile(filepath.Join(dir, path))
		if err != nil {
			return err
		}
		a.build.artifacts = append(a.build.artifacts, &fakeArtifact{a.jobID, a.stepKey, path, content})
	}
	return nil
}

// Download takes a job ID or a step key, like the agent's --step.
func (a *fakeAgent) Download(_ context.Context, scope, dir, pattern string) error {
	err := agent.ErrNoArtifact
	for _, artifact := range a.build.artifacts {
		if isMatch, _ := path.Match(pattern, artifact.path); isMatch && (artifact.jobID == scope || artifact.stepKey == scope) {
			if err = writeFile(filepath.Join(dir, artifact.path), artifact.content); err != nil {
				return err
			}
		}
	}
	return err
}

func (a *fakeAgent) DownloadFromStep(ctx context.Context, stepKey, dir, pattern string) error {
	return a.Download(ctx, stepKey, dir, pattern)
}

func (a *fakeAgent) CreateAttestation(context.Context) (string, error) {
	if a.build.isOIDCDisabled {
		return "", &agent.StatusError{Status: http.StatusNotFound}
	}
	return a.stepKey, nil
}

func (a *fakeAgent) VerifyUploader(_ context.Context, stepKey, _, attestation string) error {
	if attestation != stepKey {
		return agent.ErrUnattested
	}
	return nil
}

func (a *fakeAgent) PollMetaData(_ context.Context, key string) (string, error) {
	return a.build.metaData[key], nil
}

func (a *fakeAgent) PostMetaData(_ context.Context, key, value string) error {
	a.build.metaData[key] = value
	return nil
}

func (a *fakeAgent) Post(context.Context, string, any, any) error {
	return &agent.StatusError{Status: http.StatusNotFound}
}

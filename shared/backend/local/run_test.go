package local_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/backend/local"
	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	runnableJob    = "\n  lint: {runs-on: self-hosted, steps: [{run: make}]}"
	unsupportedJob = "\n  build: {runs-on: s390x, steps: [{run: make}]}"
	skippedJob     = "\n  deploy: {if: false, runs-on: self-hosted, steps: [{run: make}]}"
)

// newOptions replaces the runner: the job lint ends with lintStatus.
func newOptions(lintStatus stream.Status) local.Options {
	return local.Options{
		Runner: runner.Options{Config: &config.Config{}}, Log: io.Discard,
		WrapJob: func(func() *stream.Result) *stream.Result {
			result := &stream.Result{Result: lintStatus}
			result.Workflow, result.Job, result.Node = ".github/workflows/ci.yml", "lint", "lint"
			return result
		},
	}
}

func TestRun_PassesOnlyIfSelectedJobsRan(t *testing.T) {
	for name, test := range map[string]struct {
		jobs        string
		jobIDs      []string
		failIfEmpty bool
		lintStatus  stream.Status
		expected    string
	}{
		"some not run":        {jobs: runnableJob + unsupportedJob + skippedJob, lintStatus: stream.Success},
		"failed":              {jobs: runnableJob, lintStatus: stream.Failure, expected: local.ErrRunFailed.Error()},
		"none run":            {jobs: skippedJob + unsupportedJob, expected: "no job was run: the label s390x"},
		"all skipped":         {jobs: skippedJob},
		"all skipped, strict": {jobs: skippedJob, failIfEmpty: true, expected: "no job was run: the job's condition is false"},
		"named job not run":   {jobs: runnableJob + unsupportedJob, jobIDs: []string{"lint", "build"}, lintStatus: stream.Success, expected: `job "build" was not run`},
		"named job skipped":   {jobs: skippedJob, jobIDs: []string{"deploy"}, expected: `job "deploy" was not run`},
	} {
		t.Run(name, func(t *testing.T) {
			options := newOptions(test.lintStatus)
			options.Filter, options.FailIfEmpty = jobstate.Filter{JobIDs: test.jobIDs}, test.failIfEmpty
			_, err := local.Run(t.Context(), compilertest.Admit(t, "jobs:"+test.jobs).Stream, options)
			if (err == nil) != (test.expected == "") || err != nil && !strings.Contains(err.Error(), test.expected) {
				t.Errorf("expected error %q, got %v", test.expected, err)
			}
		})
	}
}

func TestRun_RejectsStreamWithoutAdmission(t *testing.T) {
	s := compilertest.Admit(t, "jobs:"+runnableJob).Stream
	s.Admission = nil
	if summary, err := local.Run(t.Context(), s, newOptions(stream.Success)); !errors.Is(err, policy.ErrNotAdmitted) || summary.Results != nil {
		t.Errorf("expected ErrNotAdmitted and no results, got %v and %v", err, summary.Results)
	}
}

func TestRun_WritesResultsFileAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	options := newOptions(stream.Success)
	options.ResultsFile = filepath.Join(t.TempDir(), "results.jsonl")
	summary, err := local.Run(ctx, compilertest.Admit(t, "jobs:"+runnableJob).Stream, options)
	if !errors.Is(err, local.ErrRunFailed) || !summary.Interrupted {
		t.Errorf("expected an interrupted run with ErrRunFailed, got %+v and %v", summary, err)
	}
	results, err := local.ReadResults(options.ResultsFile)
	if err != nil || len(results) != 1 || results[0].Reason != stream.ReasonInterrupted {
		t.Errorf("expected one interrupted result, got %v and error %v", results, err)
	}
}

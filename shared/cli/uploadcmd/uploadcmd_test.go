package uploadcmd_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/uploadcmd"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// newEnvOutsideJob hides the variables of a surrounding Buildkite job.
func newEnvOutsideJob(t *testing.T) *cli.Env {
	for _, name := range []string{"BUILDKITE", "BUILDKITE_JOB_ID", "BUILDKITE_COMPUTE_TYPE", "BUILDKITE_AGENT_ACCESS_TOKEN"} {
		t.Setenv(name, "")
	}
	return &cli.Env{Config: &config.Config{}, Offline: true}
}

func TestSelectProfile_ReplacesOnlyImplicitLocalProfile(t *testing.T) {
	for name, test := range map[string]struct{ flag, configured, computeType, jobID, expected string }{
		"outside a job": {expected: config.Hosted},
		"in a job":      {jobID: "job-1", expected: config.SelfHosted},
		"flag":          {flag: config.Local, expected: config.Local},
		"configuration": {configured: config.Local},
		"compute type":  {jobID: "job-1", computeType: config.Hosted},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvOutsideJob(t)
			env.Config.Profile = test.configured
			t.Setenv("BUILDKITE_COMPUTE_TYPE", test.computeType)
			if test.jobID != "" {
				t.Setenv("BUILDKITE", "true")
				t.Setenv("BUILDKITE_JOB_ID", test.jobID)
			}
			if actual := uploadcmd.SelectProfile(env, test.flag); actual != test.expected {
				t.Errorf("expected %q, got %q", test.expected, actual)
			}
		})
	}
}

func TestOpenJob_SuggestsDryRunOutsideJob(t *testing.T) {
	_, err := uploadcmd.OpenJob(newEnvOutsideJob(t))
	if !errors.Is(err, agent.ErrNoJob) || !cli.IsUsageError(err) || !strings.Contains(hint.Get(err), "--dry-run") {
		t.Errorf("expected ErrNoJob as a usage error with a hint, got %v", err)
	}
}

func TestUpload_RejectsStreamWithoutAdmission(t *testing.T) {
	err := (&uploadcmd.Flags{DryRun: true}).Upload(t.Context(), newEnvOutsideJob(t), &stream.Stream{})
	if !errors.Is(err, policy.ErrNotAdmitted) {
		t.Errorf("expected ErrNotAdmitted, got %v", err)
	}
}

func TestUpload_RejectsLocalAdmission(t *testing.T) {
	err := (&uploadcmd.Flags{DryRun: true}).Upload(t.Context(), newEnvOutsideJob(t), &stream.Stream{Admission: &stream.Admission{Profile: config.Local}})
	if err == nil || !strings.Contains(err.Error(), "admitted under the profile local") {
		t.Errorf("expected an error about the local profile, got %v", err)
	}
}

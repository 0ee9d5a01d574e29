// Package buildkite runs an admitted stream as the jobs of a Buildkite build.
//
// The importer calls [Job.PrepareImport] and [Import.Publish], which upload the stream, the runtime
// and the steps. Each step then calls [RunStep], which loads the stream, reads the result manifests
// of the step's needs, runs the step and publishes its manifest. All data from Buildkite is verified
// against a digest in the step's [pipeline.Pin], or against the step that must have produced it.
package buildkite

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/gha-project/gha/shared/backend/buildkite/storage"
	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// An Agent is the part of [agent.Client] that this package uses.
type Agent interface {
	CredentialAgent
	storage.Agent

	UploadPipeline(ctx context.Context, document []byte) error
	GetStepAttribute(ctx context.Context, stepKey, attribute string) (string, error)
	UploadArtifacts(ctx context.Context, dir string, paths ...string) error
	DownloadFromStep(ctx context.Context, stepKey, dir, pattern string) error
	CreateAttestation(ctx context.Context) (string, error)
	VerifyUploader(ctx context.Context, stepKey, path, attestation string) error
	PollMetaData(ctx context.Context, key string) (string, error)
	PostMetaData(ctx context.Context, key, value string) error
	AddAnnotation(ctx context.Context, annotation agent.Annotation) error
	RemoveAnnotation(ctx context.Context, annotationContext string) error
	Post(ctx context.Context, path string, body, result any) error
	FindGitHelper() []string
}

// JobEnv holds the environment variables that the agent sets for the running job.
type JobEnv struct {
	ID       string
	Title    string // the step's label, after its group's
	Queue    string
	IsRetry  bool // an earlier attempt may have done part of the work
	IsHosted bool
	IsDebug  bool
	// CancelTimeout is the time between the agent's cancellation signal and its kill.
	CancelTimeout time.Duration
	Build         storage.BuildScope
}

// defaultCancelTimeout is agent v3's default, which is shorter than v4's.
const defaultCancelTimeout = 9 * time.Second

// ReadJobEnv reads the running job's variables through getenv.
func ReadJobEnv(getenv func(string) string) JobEnv {
	retryCount, _ := strconv.Atoi(getenv("BUILDKITE_RETRY_COUNT"))
	env := JobEnv{
		ID:            getenv("BUILDKITE_JOB_ID"),
		Title:         getenv("BUILDKITE_LABEL"),
		Queue:         getenv("BUILDKITE_AGENT_META_DATA_QUEUE"),
		IsRetry:       retryCount > 0,
		IsHosted:      getenv("BUILDKITE_COMPUTE_TYPE") == config.Hosted,
		IsDebug:       getenv("ACTIONS_STEP_DEBUG") == "true",
		CancelTimeout: defaultCancelTimeout,
		Build: storage.BuildScope{
			Repository: getenv("BUILDKITE_REPO"), PullRequest: getenv("BUILDKITE_PULL_REQUEST"), Branch: getenv("BUILDKITE_BRANCH"),
		},
	}
	if group := getenv("BUILDKITE_GROUP_LABEL"); group != "" {
		env.Title = group + " / " + env.Title
	}
	if timeout, err := time.ParseDuration(getenv("BUILDKITE_CANCEL_SIGNAL_TIMEOUT")); err == nil { // agent v4
		env.CancelTimeout = timeout
	} else if seconds, err := strconv.Atoi(getenv("BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS")); err == nil {
		env.CancelTimeout = time.Duration(seconds) * time.Second
	}
	return env
}

// A Job is the Buildkite job that this process runs in.
type Job struct {
	Agent     Agent            // nil in a dry run
	Canceller *agent.Canceller // nil without an API token
	Env       JobEnv
	Config    *config.Config
	// InstallPlatform, if not nil, installs the programs of a platform that
	// buildkite.runtimes does not have, and returns their directory.
	InstallPlatform func(platform string) (string, error)
	// Logf writes one line to the job's log.
	Logf func(format string, args ...any)

	tempDir *tempdir.Dir
}

// Open creates the job's temporary directory. Unless this is a dry run, call it first, and [Job.Close] last.
func (j *Job) Open() (err error) {
	j.tempDir, err = tempdir.New(os.TempDir())
	return classifyError(err)
}

// Close removes the job's temporary directory.
func (j *Job) Close() { j.tempDir.Discard() }

// createTempDir returns a new directory inside the job's.
func (j *Job) createTempDir(prefix string) (string, error) {
	dir, err := os.MkdirTemp(j.tempDir.Path, prefix)
	return dir, classifyError(err)
}

// newRefusalErrorf returns an error with the reason "refused".
func newRefusalErrorf(format string, args ...any) error {
	return stream.NewFailure(stream.ReasonRefused, format, args...)
}

// classifyError gives err the reason "refused" if a retry would get the same response, and otherwise "outage".
func classifyError(err error) error {
	if err == nil {
		return nil
	}
	status := agent.GetStatusCode(err)
	isPermanent := status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
	if isPermanent || errors.Is(err, agent.ErrNoArtifact) || errors.Is(err, agent.ErrUnattested) {
		return stream.AsJobError(err, stream.ReasonRefused)
	}
	return stream.AsJobError(err, stream.ReasonOutage)
}

package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
)

// These errors mean that a request succeeded and found nothing.
var (
	ErrNoArtifact = errors.New("there is no such artifact")
	ErrNoWebhook  = errors.New("the build has no webhook")
)

// excludeRetriedJobs keeps the job's environment from widening an artifact search.
const excludeRetriedJobs = "BUILDKITE_AGENT_INCLUDE_RETRIED_JOBS=false"

// UploadPipeline adds the steps in document to the build, without interpolation.
func (c *Client) UploadPipeline(ctx context.Context, document []byte) error {
	_, err := c.Run(ctx, agentcli.Command{
		Args:  []string{"pipeline", "upload", "--no-interpolation"},
		Stdin: bytes.NewReader(document),
		Env: []string{
			"BUILDKITE_AGENT_PIPELINE_UPLOAD_REJECT_SECRETS=true", // agent v4 has no flag for it
			"BUILDKITE_PIPELINE_UPLOAD_DRY_RUN=false",
			"BUILDKITE_PIPELINE_REPLACE=false",
		},
	})
	return err
}

// Upload uploads the file at path, relative to dir, as an artifact of the running job.
func (c *Client) Upload(ctx context.Context, dir, path string) error {
	return c.UploadArtifacts(ctx, dir, path)
}

// UploadArtifacts is [Client.Upload] for several files. paths must not contain semicolons.
func (c *Client) UploadArtifacts(ctx context.Context, dir string, paths ...string) error {
	env := []string{"BUILDKITE_ARTIFACT_UPLOAD_SKIP_SYMLINKS=false"}
	if runtime.GOOS == "windows" { // agent v3 would store backslashes, which searches do not match
		env = append(env, "BUILDKITE_AGENT_EXPERIMENT=normalised-upload-paths")
	}
	_, err := c.Run(ctx, agentcli.Command{
		Args: []string{"artifact", "upload", "--literal", "--delimiter", ";", strings.Join(paths, ";")},
		Dir:  dir,
		Env:  env,
	})
	return err
}

// Download writes the artifacts of the job jobID that match pattern to their paths below dir, even
// if that job has been retried. In pattern, * matches any text. No match is [ErrNoArtifact].
func (c *Client) Download(ctx context.Context, jobID, dir, pattern string) error {
	return c.downloadArtifacts(ctx, dir, pattern, "--step", jobID, "--include-retried-jobs")
}

// DownloadFromStep is [Client.Download] for the latest job of the step stepKey.
func (c *Client) DownloadFromStep(ctx context.Context, stepKey, dir, pattern string) error {
	return c.downloadArtifacts(ctx, dir, pattern, "--step", stepKey)
}

func (c *Client) downloadArtifacts(ctx context.Context, dir, pattern string, scopeFlags ...string) error {
	_, err := c.Run(ctx, agentcli.Command{
		Args: append([]string{"artifact", "download", pattern, ".", "--build", c.BuildID}, scopeFlags...),
		Dir:  dir,
		Env:  []string{excludeRetriedJobs},
	})
	commandErr, ok := errors.AsType[*agentcli.Error](err)
	if ok && commandErr.Status == nil && strings.Contains(strings.ToLower(commandErr.Message), "no artifacts found") {
		return fmt.Errorf("%s: %w", pattern, ErrNoArtifact)
	}
	return err
}

// FetchWebhook returns the body of the webhook that created the build, or [ErrNoWebhook].
func (c *Client) FetchWebhook(ctx context.Context) ([]byte, error) {
	output, err := c.Run(ctx, agentcli.Command{Args: []string{"meta-data", "get", "buildkite:webhook"}})
	if statusErr, ok := errors.AsType[*StatusError](err); ok && strings.Contains(statusErr.Message, "webhook") &&
		(statusErr.Status == http.StatusBadRequest || statusErr.Status == http.StatusNotFound) {
		return nil, fmt.Errorf("%w: %s", ErrNoWebhook, statusErr.Message)
	}
	return bytes.TrimSuffix(output, []byte("\n")), err
}

// An Annotation is Markdown on the build's page. It replaces any annotation with the same Context.
type Annotation struct {
	Context string
	Style   string // success, info, warning or error
	Body    string
}

// MaxAnnotationBytes is Buildkite's limit on an annotation's body.
const MaxAnnotationBytes = 1 << 20

// AddAnnotation adds annotation to the build.
func (c *Client) AddAnnotation(ctx context.Context, annotation Annotation) error {
	_, err := c.Run(ctx, agentcli.Command{
		Args:  []string{"annotate", "--context", annotation.Context, "--style", annotation.Style},
		Stdin: strings.NewReader(annotation.Body),
	})
	return err
}

// RemoveAnnotation removes the annotation whose Context is annotationContext.
func (c *Client) RemoveAnnotation(ctx context.Context, annotationContext string) error {
	_, err := c.Run(ctx, agentcli.Command{Args: []string{"annotation", "remove", "--context", annotationContext}})
	return err
}

// FindGitHelper returns the command of the agent's Git credential helper, or nil if the job may not use it.
func (c *Client) FindGitHelper() []string {
	if slices.Contains(c.Environ, "BUILDKITE_USE_REPOSITORY_PROVIDER_GIT_CREDENTIALS=true") ||
		slices.Contains(c.Environ, "BUILDKITE_USE_GITHUB_APP_GIT_CREDENTIALS=true") {
		return []string{c.Path, "git-credentials-helper"}
	}
	return nil
}

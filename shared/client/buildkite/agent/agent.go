// Package agent is the client that a Buildkite job uses to call Buildkite.
//
// [NewClientFromEnv] locates `buildkite-agent` and reads the job's credentials once, before any step can
// change PATH. A [Client] runs the agent's commands, which retry internally, and calls the Job API
// and the Agent API directly. In both cases an HTTP error from Buildkite is a *[StatusError].
//
// This package links net/http. Tools that need no network import only [agentcli].
package agent

import (
	"cmp"
	"errors"
	"os"

	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
)

const defaultEndpoint = "https://agent.buildkite.com/v3"

// ErrNoJob means that this process is not part of a Buildkite job.
var ErrNoJob = errors.New("this is not a Buildkite job")

// A Client calls Buildkite with the credentials of one job. It is safe for concurrent use.
type Client struct {
	*agentcli.Program
	JobID   string
	BuildID string

	endpoint     string
	accessToken  string
	jobAPISocket string
	jobAPIToken  string
}

// IsInJob reports whether this process is part of a Buildkite job.
func IsInJob() bool { return os.Getenv("BUILDKITE_JOB_ID") != "" }

// NewClientFromEnv returns the client of the running job, or [ErrNoJob].
func NewClientFromEnv() (*Client, error) {
	if !IsInJob() {
		return nil, ErrNoJob
	}
	program, err := agentcli.FindProgram()
	if err != nil {
		return nil, err
	}
	return NewClient(program, os.Getenv), nil
}

// NewClient returns the client of the job whose environment variables getenv returns.
func NewClient(program *agentcli.Program, getenv func(string) string) *Client {
	return &Client{
		Program:      program,
		JobID:        getenv("BUILDKITE_JOB_ID"),
		BuildID:      getenv("BUILDKITE_BUILD_ID"),
		endpoint:     cmp.Or(getenv("BUILDKITE_AGENT_ENDPOINT"), defaultEndpoint),
		accessToken:  getenv("BUILDKITE_AGENT_ACCESS_TOKEN"),
		jobAPISocket: getenv("BUILDKITE_AGENT_JOB_API_SOCKET"),
		jobAPIToken:  getenv("BUILDKITE_AGENT_JOB_API_TOKEN"),
	}
}

// Package service defines the loopback HTTP endpoints that the runner starts for
// a job, such as the OIDC endpoint and the artifact and cache service.
//
// To add one, implement [Service] and list it in runner.Dependencies.Services.
// The runner starts it before the first step, forwards its port into containers,
// adds its variables to the steps in its [Audience], and closes it after the post steps.
package service

import (
	"context"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Service starts one [Endpoint] for each job. Start may be called concurrently.
type Service interface {
	// Start returns a nil Endpoint if job does not need the service. ctx bounds
	// only the start-up: the post steps of a cancelled job still use the endpoint.
	Start(ctx context.Context, job Job) (Endpoint, error)
}

// A Job is what a [Service] may know of the job that it serves.
type Job struct {
	Node *plan.Node
	Plan *stream.Plan
	// Log is the log of the "Set up job" step.
	Log *joblog.Step
	// MaskSecret registers value with every redactor. If it fails, value must not be given to the job.
	MaskSecret func(ctx context.Context, value string) error
}

// An Endpoint is a running service of one job.
type Endpoint interface {
	// Env returns the variables that locate the endpoint and authenticate to it.
	Env() []envvar.Var
	// Port returns the TCP port on 127.0.0.1.
	Port() int
	// Audience returns the steps that receive Env and can connect to Port.
	Audience() Audience
	// Close stops the endpoint and aborts requests in progress.
	Close() error
}

// An Audience is a set of steps.
type Audience int

// The audiences, from the narrowest to the widest.
const (
	// RunnerJavaScriptActions are the JavaScript actions of a job that has no `container`.
	RunnerJavaScriptActions Audience = iota
	// AllActions are JavaScript and Docker actions, but not `run` steps.
	AllActions
	// AllSteps are actions and `run` steps.
	AllSteps
)

package server

import (
	"context"
	"io"

	"github.com/gha-project/gha/shared/client/container"
)

// A ConnectFunc connects to a container engine for one session.
type ConnectFunc func(container.Session) (Backend, error)

// A Backend adapts one container engine's API. Its methods are called concurrently. Package backendtest
// has the contract suite that every implementation must pass.
//
// A job is identified by the name of its network. The backend labels each container and volume with it.
type Backend interface {
	// Socket returns the path of the engine's API socket.
	Socket() string
	// InspectHost returns the engine's version and capabilities.
	InspectHost(ctx context.Context) (*container.Host, error)

	// CreateNetwork creates a job's network, with no route to those of other jobs, and stores network's fields on it.
	CreateNetwork(ctx context.Context, network Network) error
	// ListNetworks returns the networks that CreateNetwork created, in any process.
	ListNetworks(ctx context.Context) ([]Network, error)
	// RemoveNetwork fails if a container is still attached.
	RemoveNetwork(ctx context.Context, job string) error

	// PullImage fetches an image and writes its progress to progress.
	PullImage(ctx context.Context, request container.Pull, progress io.Writer) (*container.Image, error)
	// BuildImage builds an image. If request.AllowedImages is non-nil, it must not use any other image.
	BuildImage(ctx context.Context, request container.Build, progress io.Writer) (*container.Image, error)

	// StartContainer creates and starts a container on the network of job. It returns the effective health
	// check (see [HealthCheck.ApplySpec]), which the engine must not run on its own.
	StartContainer(ctx context.Context, job string, request container.Start) (*container.Container, HealthCheck, error)
	// InspectContainer returns the current state of a container.
	InspectContainer(ctx context.Context, id string) (ContainerState, error)
	// RunHealthCheck runs a container's health check once and reports whether it passed.
	RunHealthCheck(ctx context.Context, id string) bool
	// WaitForExit blocks until a container has exited or ctx is done.
	WaitForExit(ctx context.Context, id string) error
	// CopyLogs writes what a container has written to stdout and stderr so far.
	CopyLogs(ctx context.Context, id string, output io.Writer) error
	// RemoveContainer kills and removes a container. A missing container is not an error.
	RemoveContainer(ctx context.Context, id string) error

	// RemoveJobResources removes the containers and volumes of job, and no others.
	RemoveJobResources(ctx context.Context, job string) error
	// ReclaimDir gives the host's user ownership of the files that other users of job's containers created in dir.
	ReclaimDir(ctx context.Context, job, dir string) error

	// Close disconnects, and stops the engine's service if the backend started it.
	Close()
}

// A Network is a job's network. It is created first and removed last, so it records what a later session
// needs to clean up after a crash. Container labels cannot serve: a container inherits labels from its image.
type Network struct {
	Name    string
	Owner   string // identifies the process that created it
	Dir     string // the job's directory
	KeepDir bool
}

// A ContainerState is the result of [Backend.InspectContainer].
type ContainerState struct {
	HasExited bool // false between restarts
	ExitCode  int
	PID       int // of the main process, on the host
}

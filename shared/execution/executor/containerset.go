package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/stream"
)

// A ContainerSet owns the containers and the network of one job. It starts
// gha-container on first use, so a job without containers needs no engine.
type ContainerSet struct {
	spec Spec
	// killCtx outlives the job's cancellation, because post steps may need the engine.
	killCtx  context.Context
	services []*serviceContainer

	openEngine        func() (*container.Engine, error)
	engine            *container.Engine // nil until openEngine succeeds
	isEngineRequested atomic.Bool
	copyEventFile     func() error
	socketCount       atomic.Int32
	actionImages      memo.Map[string, *container.Image]
	jobContainerID    string
}

// NewContainerSet returns a set for spec, which the caller must close. Cancelling killCtx aborts the engine's start-up.
func NewContainerSet(killCtx context.Context, spec Spec) *ContainerSet {
	s := &ContainerSet{spec: spec, killCtx: killCtx}
	s.openEngine = sync.OnceValues(s.startEngine)
	s.copyEventFile = sync.OnceValue(func() error { return copyEventFile(spec.Dirs) })
	for _, service := range spec.Services {
		s.services = append(s.services, &serviceContainer{name: service.Name, spec: service.Container})
	}
	return s
}

func (s *ContainerSet) startEngine() (*container.Engine, error) {
	s.isEngineRequested.Store(true)
	session := container.Session{
		FindTool: s.spec.FindTool, Socket: s.spec.Config.Containers.Socket, Dir: s.spec.Dirs.Root,
		Keep: s.spec.Keep, Offline: s.spec.Offline, Isolated: s.spec.Isolated,
	}
	if s.spec.Isolated {
		session.NoNetwork = s.spec.Config.Isolation.NoNetwork
		session.Limits = container.GetIsolationLimits(s.spec.Config.Isolation)
	}
	engine, err := container.Open(s.killCtx, session)
	if err != nil {
		if s.spec.Isolated {
			err = fmt.Errorf("this job must be isolated, and cannot be: %w", err)
		}
		return nil, stream.AsJobError(err, stream.ReasonRefused) // a failed download of gha-container remains an outage
	}
	s.engine = engine
	return engine, nil
}

// sharesEngineSocket reports whether steps get the engine's API socket in place of Docker's.
func (s *ContainerSet) sharesEngineSocket() bool {
	return s.spec.Config.Containers.DockerSocket && !s.spec.Isolated
}

// Network returns the name of the job's network, or "" if the workflow has neither `container` nor `services`.
func (s *ContainerSet) Network() string {
	if s.jobContainerID == "" && len(s.services) == 0 {
		return ""
	}
	return s.engine.Network
}

// JobContainerID returns the ID of the job's `container`, or "" if it has none.
func (s *ContainerSet) JobContainerID() string { return s.jobContainerID }

func (s *ContainerSet) pullImage(ctx context.Context, log *joblog.Step, request container.Pull) (*container.Image, error) {
	output := log.NewTextWriter()
	defer output.Close()
	return s.engine.PullImage(ctx, request, output)
}

// pullWorkflowImage pulls the image of a job or service container. The local image store
// is the operator's, so an isolated job may use it only for isolation.local-images.
func (s *ContainerSet) pullWorkflowImage(ctx context.Context, log *joblog.Step, spec *containerspec.Spec) (*container.Image, error) {
	isTrusted := s.spec.Offline || strings.HasPrefix(spec.Image, "localhost/")
	if s.spec.Isolated {
		isTrusted = s.spec.Config.Isolation.IsLocalImage(spec.Image)
	}
	return s.pullImage(ctx, log, container.Pull{Image: spec.Image, Platform: spec.Platform, Credentials: spec.Credentials, Trusted: isTrusted})
}

// startContainer starts a container from image, after adapting a copy of request.Spec to the job.
func (s *ContainerSet) startContainer(ctx context.Context, log *joblog.Step, request container.Start, image *container.Image) (*container.Container, error) {
	spec := *request.Spec
	spec.Image = image.ID
	if s.spec.Isolated { // publishes no port on the host
		spec.Exposed = spec.Ports
		spec.Ports = nil
	}
	// Only a step that has the engine's socket can use --name, and it would conflict between matrix rows.
	if spec.Name != "" && !s.sharesEngineSocket() {
		spec.Aliases = append(slices.Clip(spec.Aliases), spec.Name)
		spec.Name = ""
	}
	spec.Mounts = slices.Clone(spec.Mounts)
	for i := range spec.Mounts {
		if err := s.redirectDockerSocket(&spec.Mounts[i]); err != nil {
			return nil, err
		}
	}
	request.Spec = &spec
	started, err := s.engine.StartContainer(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, warning := range started.Warnings {
		log.Warning("container engine: " + warning)
	}
	return started, nil
}

const dockerSocketPath = "/var/run/docker.sock"

// redirectDockerSocket changes a mount of Docker's socket to the engine's, if containers.docker-socket is set.
func (s *ContainerSet) redirectDockerSocket(mount *containerspec.Mount) error {
	if mount.Kind != containerspec.Bind || mount.Source != dockerSocketPath && "/var"+mount.Source != dockerSocketPath {
		return nil
	}
	if s.sharesEngineSocket() {
		mount.Source = s.engine.Socket
	} else if _, err := os.Stat(mount.Source); err != nil {
		return fmt.Errorf("volume %s: this machine has no Docker; set containers.docker-socket to mount the container engine's socket instead", mount.Source)
	}
	return nil
}

// Close removes the job's containers, volumes and network. The error names any that remain.
func (s *ContainerSet) Close() error {
	if s.engine == nil {
		return nil
	}
	return errors.Join(s.engine.Close(), os.RemoveAll(getEventCopyDir(s.spec.Dirs)))
}

package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

type session struct {
	backend      Backend
	network      Network
	healthChecks sync.Map // of HealthCheck, by container ID
}

func openSession(ctx context.Context, connect ConnectFunc, options container.Session) (*session, error) {
	if options.Version != container.ProtocolVersion {
		return nil, fmt.Errorf("gha-container uses protocol version %d and the runner version %d: install both from one release",
			container.ProtocolVersion, options.Version)
	}
	backend, err := connect(options)
	if err != nil {
		return nil, err
	}
	s := &session{backend: backend, network: Network{
		Name: "gha-" + strings.ToLower(rand.Text()[:12]), Owner: getCurrentOwner().String(), Dir: options.Dir, KeepDir: options.Keep,
	}}
	if err := checkLimits(ctx, backend, options.Limits); err != nil {
		backend.Close()
		return nil, err
	}
	s.removeOrphanedJobs(ctx)
	if err := backend.CreateNetwork(ctx, s.network); err != nil {
		backend.Close()
		return nil, fmt.Errorf("create the job's network: %w", err)
	}
	return s, nil
}

func checkLimits(ctx context.Context, backend Backend, limits containerspec.Limits) error {
	if limits == (containerspec.Limits{}) {
		return nil
	}
	host, err := backend.InspectHost(ctx)
	if err != nil {
		return err
	}
	if names := host.ListUnenforceable(limits); names != nil {
		return fmt.Errorf("this host cannot enforce the configured limit on %s: that needs cgroup v2, delegated to the user by systemd",
			strings.Join(names, " and "))
	}
	return nil
}

func (s *session) handleRequest(ctx context.Context, request container.Request, output io.Writer) (reply container.Reply, err error) {
	switch {
	case request.Pull != nil:
		reply.Image, err = s.backend.PullImage(ctx, *request.Pull, output)
	case request.Build != nil:
		reply.Image, err = s.backend.BuildImage(ctx, *request.Build, output)
	case request.Start != nil && request.Start.Spec != nil:
		reply.Container, err = s.startContainer(ctx, *request.Start)
	case request.Ready != "":
		if check, ok := s.healthChecks.Load(request.Ready); ok {
			err = waitUntilHealthy(ctx, s.backend, request.Ready, check.(HealthCheck))
		}
	case request.Wait != "":
		err = s.backend.WaitForExit(ctx, request.Wait)
	case request.Logs != "":
		err = s.backend.CopyLogs(ctx, request.Logs, output)
	case request.Remove != "":
		err = s.backend.RemoveContainer(context.WithoutCancel(ctx), request.Remove)
	case request.Inspect:
		reply.Host, err = s.backend.InspectHost(ctx)
	default:
		err = errors.New("the request has no operation")
	}
	return reply, err
}

// startContainer ignores cancellation: the engine would still create the container, possibly after the cleanup.
func (s *session) startContainer(ctx context.Context, request container.Start) (*container.Container, error) {
	started, check, err := s.backend.StartContainer(context.WithoutCancel(ctx), s.network.Name, request)
	if err != nil {
		return nil, err
	}
	s.healthChecks.Store(started.ID, check)
	return started, nil
}

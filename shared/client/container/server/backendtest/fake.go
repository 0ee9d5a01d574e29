package backendtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// FakeImage is the only image that a [Fake] can pull.
const FakeImage = "registry.invalid/fake"

// A Fake is an in-memory [server.Backend]. A container whose command is echo prints its arguments and
// exits, and any other runs until it is removed. A health check passes if its command is true.
type Fake struct {
	mu         sync.Mutex
	networks   map[string]server.Network
	containers map[string]*fakeContainer
}

type fakeContainer struct {
	job       string
	logs      string
	isHealthy bool
	ctx       context.Context // done when the container has exited
	exit      context.CancelFunc
}

// NewFake returns an engine without networks or containers.
func NewFake() *Fake {
	return &Fake{networks: map[string]server.Network{}, containers: map[string]*fakeContainer{}}
}

// Connect is a [server.ConnectFunc]. All sessions share the state of f.
func (f *Fake) Connect(container.Session) (server.Backend, error) { return f, nil }

// Socket implements [server.Backend].
func (f *Fake) Socket() string { return "/fake.sock" }

// Close implements [server.Backend].
func (f *Fake) Close() {}

// InspectHost implements [server.Backend]. The fake enforces only the pids limit.
func (f *Fake) InspectHost(context.Context) (*container.Host, error) {
	return &container.Host{Version: "fake", CgroupControllers: []string{"pids"}}, nil
}

// CreateNetwork implements [server.Backend].
func (f *Fake) CreateNetwork(_ context.Context, network server.Network) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.networks[network.Name] = network
	return nil
}

// ListNetworks implements [server.Backend].
func (f *Fake) ListNetworks(context.Context) ([]server.Network, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.networks)), nil
}

// RemoveNetwork implements [server.Backend].
func (f *Fake) RemoveNetwork(_ context.Context, job string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, c := range f.containers {
		if c.job == job {
			return fmt.Errorf("remove network %s: container %s is attached", job, id)
		}
	}
	delete(f.networks, job)
	return nil
}

// PullImage implements [server.Backend].
func (f *Fake) PullImage(_ context.Context, request container.Pull, progress io.Writer) (*container.Image, error) {
	if request.Image != FakeImage {
		return nil, fmt.Errorf("pull %s: not found", request.Image)
	}
	_, err := fmt.Fprintln(progress, "pulled", request.Image)
	return &container.Image{ID: FakeImage}, err
}

// BuildImage implements [server.Backend]. It only pulls the Dockerfile's images.
func (f *Fake) BuildImage(ctx context.Context, request container.Build, progress io.Writer) (*container.Image, error) {
	text, err := request.ReadDockerfile()
	if err != nil {
		return nil, err
	}
	references, err := containerspec.ListDockerfileImages(text, "amd64")
	if err != nil {
		return nil, err
	}
	for _, reference := range references {
		if err := request.CheckAllowed(reference.Image); err != nil {
			return nil, err
		}
		if _, err := f.PullImage(ctx, container.Pull{Image: reference.Image}, progress); err != nil {
			return nil, err
		}
	}
	return &container.Image{ID: FakeImage}, nil
}

// StartContainer implements [server.Backend].
func (f *Fake) StartContainer(ctx context.Context, job string, request container.Start) (*container.Container, server.HealthCheck, error) {
	c := &fakeContainer{job: job, isHealthy: request.Spec.Health.Command == "true"}
	c.ctx, c.exit = context.WithCancel(context.WithoutCancel(ctx))
	if text, isEcho := strings.CutPrefix(strings.Join(request.Spec.Command, " "), "echo "); isEcho {
		c.logs = text + "\n"
		c.exit()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	id := rand.Text()
	f.containers[id] = c
	return &container.Container{ID: id}, server.HealthCheck{}.ApplySpec(request.Spec), nil
}

func (f *Fake) getContainer(id string) (*fakeContainer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.containers[id]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("no such container: %s", id)
}

// InspectContainer implements [server.Backend].
func (f *Fake) InspectContainer(_ context.Context, id string) (server.ContainerState, error) {
	c, err := f.getContainer(id)
	return server.ContainerState{HasExited: err == nil && c.ctx.Err() != nil}, err
}

// RunHealthCheck implements [server.Backend].
func (f *Fake) RunHealthCheck(_ context.Context, id string) bool {
	c, err := f.getContainer(id)
	return err == nil && c.isHealthy
}

// WaitForExit implements [server.Backend].
func (f *Fake) WaitForExit(ctx context.Context, id string) error {
	c, err := f.getContainer(id)
	if err != nil {
		return err
	}
	select {
	case <-c.ctx.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CopyLogs implements [server.Backend].
func (f *Fake) CopyLogs(_ context.Context, id string, output io.Writer) error {
	c, err := f.getContainer(id)
	if err == nil {
		_, err = io.WriteString(output, c.logs)
	}
	return err
}

// RemoveContainer implements [server.Backend].
func (f *Fake) RemoveContainer(_ context.Context, id string) error {
	f.removeContainers(func(candidateID, _ string) bool { return candidateID == id })
	return nil
}

// RemoveJobResources implements [server.Backend].
func (f *Fake) RemoveJobResources(_ context.Context, job string) error {
	f.removeContainers(func(_, candidateJob string) bool { return candidateJob == job })
	return nil
}

func (f *Fake) removeContainers(matches func(id, job string) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, c := range f.containers {
		if matches(id, c.job) {
			c.exit()
			delete(f.containers, id)
		}
	}
}

// ReclaimDir implements [server.Backend]. Fake containers create no files.
func (f *Fake) ReclaimDir(context.Context, string, string) error { return nil }

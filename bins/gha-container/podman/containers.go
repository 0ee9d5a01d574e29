package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containers/podman/v5/libpod/define"
	"github.com/containers/podman/v5/pkg/bindings/containers"
	"github.com/containers/podman/v5/pkg/bindings/images"
	"github.com/containers/podman/v5/pkg/bindings/volumes"
	"github.com/containers/podman/v5/pkg/domain/entities/types"
	"github.com/containers/podman/v5/pkg/specgen"
	"go.podman.io/image/v5/manifest"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

func (b *backend) StartContainer(ctx context.Context, job string, request container.Start) (*container.Container, server.HealthCheck, error) {
	ctx = b.attachConnection(ctx)
	spec := request.Spec
	image, err := images.GetImage(ctx, spec.Image, nil)
	if err != nil {
		return nil, server.HealthCheck{}, err
	}
	check := getImageHealthCheck(image).ApplySpec(spec)
	generator := newSpecGenerator(spec, job, b.session.Limits)
	// Without an interval, Podman starts no timer.
	generator.HealthConfig = &manifest.Schema2HealthConfig{Test: check.Test, Timeout: max(check.Timeout, time.Second), Retries: 1}
	if request.Steps {
		if err := b.configureStepContainer(ctx, generator, job, cmp.Or(spec.User, image.User)); err != nil {
			return nil, check, err
		}
	}
	if err := b.createMountSources(ctx, job, spec.Mounts); err != nil {
		return nil, check, err
	}
	started, err := b.createAndStart(ctx, job, generator)
	return started, check, err
}

func (b *backend) createAndStart(ctx context.Context, job string, generator *specgen.SpecGenerator) (*container.Container, error) {
	created, err := containers.CreateWithSpec(ctx, generator, nil)
	if err != nil {
		return nil, fmt.Errorf("create the container: %w", err)
	}
	if b.session.Limits != (containerspec.Limits{}) && len(created.Warnings) > 0 {
		return nil, fmt.Errorf("the configured limits may not be enforced: %s", created.Warnings[0])
	}
	if err := containers.Start(ctx, created.ID, nil); err != nil {
		if len(generator.Rlimits) > 0 && b.service.uid != 0 {
			err = fmt.Errorf("%w (without root, no --ulimit can exceed the user's own hard limit)", err)
		}
		return nil, fmt.Errorf("start the container: %w", err)
	}
	data, err := containers.Inspect(ctx, created.ID, nil)
	if err != nil {
		return nil, err
	}
	started := &container.Container{
		ID: created.ID, Env: data.Config.Env, Exited: hasExited(data), Warnings: created.Warnings, Ports: listPublishedPorts(data),
	}
	if endpoint := data.NetworkSettings.Networks[job]; endpoint != nil {
		started.Address = endpoint.IPAddress
	}
	return started, nil
}

func getImageHealthCheck(image *types.ImageInspectReport) (check server.HealthCheck) {
	if config := image.HealthCheck; config != nil {
		check = server.HealthCheck{
			Test: config.Test, Interval: config.Interval, Timeout: config.Timeout, StartPeriod: config.StartPeriod, Retries: config.Retries,
		}
	}
	for name := range image.Config.ExposedPorts {
		if port, protocol, _ := strings.Cut(name, "/"); protocol != "udp" {
			check.Ports = append(check.Ports, parsePort(port))
		}
	}
	return check
}

// configureStepContainer mounts gha-shim and maps user to the host's user, so that each can write the other's files.
func (b *backend) configureStepContainer(ctx context.Context, generator *specgen.SpecGenerator, job, user string) error {
	generator.Mounts = append(generator.Mounts, newBindMount(b.session.Shim, containerspec.ShimPath, "ro"))
	generator.SelinuxOpts = []string{"disable"} // a confined container can use neither the job's files nor the shim's socket
	generator.Init = new(false)                 // the shim is the init process
	id, err := b.resolveUser(ctx, job, generator.Image, user)
	if err != nil || id.uid == 0 {
		return err
	}
	generator.User = user
	generator.UserNS = specgen.Namespace{NSMode: specgen.KeepID, Value: fmt.Sprintf("uid=%d,gid=%d", id.uid, id.gid)}
	if len(generator.CapDrop) == 0 {
		generator.CapAdd = append(generator.CapAdd, "KILL") // lets the shim kill what steps start through sudo
	}
	return nil
}

func (b *backend) createMountSources(ctx context.Context, job string, mounts []containerspec.Mount) (err error) {
	b.mountSourcesMu.Lock()
	defer b.mountSourcesMu.Unlock()
	for _, mount := range mounts {
		if _, statErr := os.Stat(mount.Source); mount.Create && statErr != nil {
			err = os.MkdirAll(mount.Source, 0o777)
		} else if mount.Kind == containerspec.Volume && mount.Source != "" {
			options := types.VolumeCreateOptions{Name: formatVolumeName(job, mount.Source), Labels: newJobLabels(job), IgnoreIfExists: true}
			_, err = volumes.Create(ctx, options, nil)
		}
		if err != nil {
			return fmt.Errorf("volume %s: %w", mount.Source, err)
		}
	}
	return nil
}

// hasExited returns false for a container that is between restarts, which Podman reports as stopped.
func hasExited(data *define.InspectContainerData) bool {
	policy := data.HostConfig.RestartPolicy
	return !data.State.Running && (policy == nil || policy.Name == "" || policy.Name == "no")
}

func listPublishedPorts(data *define.InspectContainerData) (ports []containerspec.Port) {
	for _, name := range slices.Sorted(maps.Keys(data.HostConfig.PortBindings)) {
		containerPort, protocol, _ := strings.Cut(name, "/")
		for _, binding := range data.HostConfig.PortBindings[name] {
			ports = append(ports, containerspec.Port{
				Address: binding.HostIP, Host: parsePort(binding.HostPort), Container: parsePort(containerPort), Protocol: protocol,
			})
		}
	}
	return ports
}

func parsePort(text string) uint16 {
	port, _ := strconv.ParseUint(text, 10, 16)
	return uint16(port)
}

func (b *backend) InspectContainer(ctx context.Context, id string) (server.ContainerState, error) {
	data, err := containers.Inspect(b.attachConnection(ctx), id, nil)
	if err != nil {
		return server.ContainerState{}, err
	}
	return server.ContainerState{HasExited: hasExited(data), ExitCode: int(data.State.ExitCode), PID: data.State.Pid}, nil
}

func (b *backend) RunHealthCheck(ctx context.Context, id string) bool {
	result, err := containers.RunHealthCheck(b.attachConnection(ctx), id, nil)
	return err == nil && result.Status == define.HealthCheckHealthy
}

func (b *backend) WaitForExit(ctx context.Context, id string) error {
	_, err := containers.Wait(b.attachConnection(ctx), id, new(containers.WaitOptions).WithInterval("25ms"))
	return err
}

func (b *backend) CopyLogs(ctx context.Context, id string, output io.Writer) error {
	var readErr, writeErr error
	chunks := make(chan string)
	go func() {
		defer close(chunks)
		readErr = containers.Logs(b.attachConnection(ctx), id, new(containers.LogOptions).WithStdout(true).WithStderr(true), chunks, chunks)
	}()
	for chunk := range chunks {
		_, writeErr = io.WriteString(output, chunk)
	}
	return errors.Join(readErr, writeErr)
}

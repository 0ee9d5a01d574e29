// Package podman implements [server.Backend] with the API of a Podman service.
package podman

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/containers/podman/v5/pkg/bindings"
	"github.com/containers/podman/v5/pkg/bindings/system"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
)

type backend struct {
	session    container.Session
	service    *service
	connection context.Context // the bindings store their connection in a context

	userIDs sync.Map // of identity, by image and user

	// Containers start in parallel, and Podman's IgnoreIfExists fails when two create the same volume concurrently.
	mountSourcesMu sync.Mutex
}

// Connect is a [server.ConnectFunc]. It starts a Podman service if none is configured or running.
func Connect(session container.Session) (server.Backend, error) {
	service, err := findService(session.Socket)
	if err != nil {
		return nil, err
	}
	connection, err := openConnection(service, session.Isolated)
	if err != nil {
		service.stop()
		return nil, err
	}
	return &backend{session: session, service: service, connection: connection}, nil
}

func openConnection(service *service, isIsolated bool) (context.Context, error) {
	if service.uid != os.Getuid() {
		return nil, fmt.Errorf("the Podman service at %s belongs to user %d, and this is user %d: run both as one user",
			service.socket, service.uid, os.Getuid())
	}
	if isIsolated && service.uid == 0 {
		return nil, errors.New("isolation needs rootless Podman: run as an ordinary user")
	}
	connection, err := bindings.NewConnection(context.Background(), "unix://"+service.socket)
	if err != nil {
		return nil, fmt.Errorf("connect to Podman at %s: %w", service.socket, err)
	}
	return connection, nil
}

// attachConnection returns a context with the cancellation of ctx that the bindings can use.
func (b *backend) attachConnection(ctx context.Context) context.Context {
	return connectedContext{ctx, b.connection}
}

type connectedContext struct {
	context.Context
	connection context.Context
}

func (c connectedContext) Value(key any) any {
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.connection.Value(key)
}

func (b *backend) Socket() string { return b.service.socket }

func (b *backend) Close() { b.service.stop() }

func (b *backend) InspectHost(ctx context.Context) (*container.Host, error) {
	info, err := system.Info(b.attachConnection(ctx), nil)
	if err != nil {
		return nil, err
	}
	host := &container.Host{
		Version: info.Version.Version, Rootless: info.Host.Security.Rootless,
		Network: info.Host.NetworkBackend, DNS: info.Host.NetworkBackendInfo.DNS.Path != "",
	}
	for _, ids := range info.Host.IDMappings.UIDMap {
		host.SubIDCount += ids.Size
	}
	// Without systemd a rootless container gets no cgroup of its own, whichever controllers exist.
	if !host.Rootless || info.Host.CgroupsVersion == "v2" && info.Host.CgroupManager == "systemd" {
		host.CgroupControllers = info.Host.CgroupControllers
	}
	return host, nil
}

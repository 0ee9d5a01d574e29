package executor

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// A ServiceSpec is one entry of a job's `services`.
type ServiceSpec struct {
	Name      string
	Container *containerspec.Spec
}

// A ServiceInfo describes a started service container, for the job.services context.
type ServiceInfo struct {
	Name, ContainerID string
	Ports             []PortMapping
}

// A PortMapping is a service's port and the loopback port at which steps reach it.
type PortMapping struct{ ContainerPort, LocalPort int }

type serviceContainer struct {
	name      string
	spec      *containerspec.Spec
	container *container.Container // nil until it has started
	ports     []PortMapping
	hasFailed bool
}

// Services returns the service containers, once [New] has succeeded.
func (s *ContainerSet) Services() []ServiceInfo {
	var services []ServiceInfo
	for _, service := range s.services {
		services = append(services, ServiceInfo{Name: service.name, ContainerID: service.container.ID, Ports: service.ports})
	}
	return services
}

// startService returns when service has passed its health check.
func (s *ContainerSet) startService(ctx context.Context, log *joblog.Step, service *serviceContainer) (err error) {
	defer func() {
		if err != nil {
			service.hasFailed = ctx.Err() == nil
			err = fmt.Errorf("service %s: %w", service.name, err)
		}
	}()
	image, err := s.pullWorkflowImage(ctx, log, service.spec)
	if err != nil {
		return err
	}
	spec := *service.spec
	spec.Aliases = append(slices.Clip(spec.Aliases), service.name)
	service.container, err = s.startContainer(ctx, log, container.Start{Spec: &spec}, image)
	if err != nil {
		return err
	}
	for _, port := range service.container.Ports {
		service.ports = append(service.ports, PortMapping{int(port.Container), int(port.Host)})
	}
	if err := s.engine.WaitUntilHealthy(ctx, service.container.ID); err != nil {
		return err
	}
	if service.container.Exited {
		log.Warning(fmt.Sprintf("service %s has already exited", service.name))
	} else {
		log.Print(fmt.Sprintf("Service %s is ready (%s)", service.name, spec.Image))
	}
	return nil
}

// forwardServicePorts publishes the services' ports on the loopback interface of forwarder.
func (s *ContainerSet) forwardServicePorts(forwarder portForwarder) error {
	for _, service := range s.services {
		if service.container.Exited {
			continue
		}
		for _, port := range service.spec.Ports {
			address := net.JoinHostPort(service.container.Address, strconv.Itoa(int(port.Container)))
			localPort, err := forwarder.forwardPort(port.Protocol, int(port.Host), address)
			if err != nil {
				return fmt.Errorf("service %s: %w", service.name, err)
			}
			service.ports = append(service.ports, PortMapping{int(port.Container), localPort})
		}
	}
	return nil
}

// logFailedServices logs the output of each service that failed its health check or exited.
func (s *ContainerSet) logFailedServices(log *joblog.Step) {
	for _, service := range s.services {
		if service.container != nil && (service.hasFailed || service.container.Exited) {
			s.logServiceOutput(log, service)
		}
	}
}

// LogServices logs the output of every service container, once [New] has succeeded.
func (s *ContainerSet) LogServices(log *joblog.Step) {
	for _, service := range s.services {
		s.logServiceOutput(log, service)
	}
}

func (s *ContainerSet) logServiceOutput(log *joblog.Step, service *serviceContainer) {
	log.Print(fmt.Sprintf("Output of service %s:", service.name))
	output := log.NewTextWriter()
	defer output.Close()
	if err := s.engine.CopyLogs(s.killCtx, service.container.ID, output); err != nil {
		log.Warning(fmt.Sprintf("cannot read the output of service %s: %v", service.name, err))
	}
}

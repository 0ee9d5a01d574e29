package runner

import (
	"context"
	"slices"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/execution/service/oidc"
	"github.com/gha-project/gha/shared/model/stream"
)

// An endpointList has the running loopback services of a job.
type endpointList []service.Endpoint

// startEndpoints starts the built-in services and [Dependencies.Services]. If hasContainer is
// true, it omits the endpoints that are only for JavaScript actions outside a job container.
func (s *jobSetup) startEndpoints(ctx context.Context, hasContainer bool, log *joblog.Step) (endpointList, error) {
	deps := s.runner.deps
	builtIn := []service.Service{
		&resultsService{
			storage: deps.Storage, workingTree: s.runner.options.WorkingTree, masker: s.masker.local,
			onClose: func(artifacts []stream.Artifact) { s.artifacts = artifacts },
		},
		oidc.Service{Issuer: deps.OIDC},
	}
	var endpoints endpointList
	for _, starter := range slices.Concat(builtIn, deps.Services) {
		endpoint, err := starter.Start(ctx, service.Job{Node: s.task.Node, Plan: s.task.Plan, Log: log, MaskSecret: s.masker.maskSecret})
		if err != nil {
			return nil, stream.AsJobError(err, stream.ReasonOutage)
		}
		if endpoint == nil {
			continue
		}
		s.cleanups.push(endpoint.Close)
		if !hasContainer || endpoint.Audience() != service.RunnerJavaScriptActions {
			endpoints = append(endpoints, endpoint)
		}
	}
	return endpoints, nil
}

// listEnv returns the variables for a step. stepAudience is the narrowest audience that contains the step.
func (l endpointList) listEnv(stepAudience service.Audience) (env []envvar.Var) {
	for _, endpoint := range l {
		if endpoint.Audience() >= stepAudience {
			env = append(env, endpoint.Env()...)
		}
	}
	return env
}

// listPorts returns the ports that correspond to listEnv(stepAudience).
func (l endpointList) listPorts(stepAudience service.Audience) (ports []int) {
	for _, endpoint := range l {
		if endpoint.Audience() >= stepAudience {
			ports = append(ports, endpoint.Port())
		}
	}
	return ports
}

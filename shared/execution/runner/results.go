package runner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/execution/service/results"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/stream"
)

// A resultsService serves the artifacts and the cache of a [Storage] to one job.
type resultsService struct {
	storage     Storage
	workingTree func(root string) string
	masker      *mask.Masker
	// onClose receives the artifacts that the job uploaded and deleted.
	onClose func([]stream.Artifact)
}

// Start implements [service.Service]. A job needs the service only if it runs an action's code.
func (r *resultsService) Start(_ context.Context, job service.Job) (service.Endpoint, error) {
	if !runsActionCode(job.Node) {
		return nil, nil
	}
	artifacts, err := r.storage.Artifacts(job.Plan.Workflow)
	if err != nil {
		return nil, stream.NewFailure(stream.ReasonRefused, "%w", err)
	}
	access := r.getCacheAccess(job.Node)
	server, err := results.Start(results.Options{Artifacts: artifacts, Cache: r.storage.Cache(access), Access: access, Warn: job.Log.Warning})
	if err != nil {
		return nil, err
	}
	// The token is valid only on loopback and during the job, so it does not need the back end's redactor.
	r.masker.Add(server.Token())
	endpoint := &resultsEndpoint{server: server, onClose: r.onClose}
	env := server.Env()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		endpoint.env = append(endpoint.env, envvar.Var{Name: name, Value: env[name]})
	}
	return endpoint, nil
}

// runsActionCode reports whether node uses any action other than the native checkout.
func runsActionCode(node *plan.Node) bool {
	return slices.ContainsFunc(node.ListActionUses(), func(use plan.ActionUse) bool { return use.Lock.Type != stream.LockCheckout })
}

// getCacheAccess combines the `cache-mode` of node and of its callers with what the event allows.
func (r *resultsService) getCacheAccess(node *plan.Node) cache.Access {
	var mode cache.Mode
	for n := node; n != nil; n = n.Workflow.Caller {
		mode = mode.ClampTo(cache.Mode(cmp.Or(n.Definition.CacheMode, n.Workflow.Workflow.CacheMode)))
	}
	event := node.Workflow.Event
	access := cache.ComputeAccess(event, mode)
	if strings.HasPrefix(event.Repository, "local/") {
		// A repository without a remote is named after its directory, which is not unique.
		access.Repository += " " + r.workingTree(event.Root)
	}
	return access
}

type resultsEndpoint struct {
	server  *results.Service
	env     []envvar.Var
	onClose func([]stream.Artifact)
}

func (e *resultsEndpoint) Env() []envvar.Var          { return e.env }
func (e *resultsEndpoint) Port() int                  { return e.server.Port() }
func (e *resultsEndpoint) Audience() service.Audience { return service.AllActions }

func (e *resultsEndpoint) Close() error {
	e.onClose(e.server.Close())
	return nil
}

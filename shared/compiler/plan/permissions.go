package plan

import (
	"cmp"
	"errors"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// BuildPermissionsRoute returns the `permissions` of each level from the top-level workflow down to n.
func (n *Node) BuildPermissionsRoute() (route permissions.Route) {
	if n.Workflow.Caller != nil {
		route = n.Workflow.Caller.BuildPermissionsRoute()
	}
	return append(route, permissions.Level{Workflow: n.Workflow.Workflow.Permissions, Job: n.Definition.Permissions})
}

// LocatePermissions returns the position of p, which is on the route of n. If p is nil, it returns the
// position of n.
func (n *Node) LocatePermissions(p *workflow.Permissions) (diag.File, diag.Pos) {
	for job := n; job != nil && p != nil; job = job.Workflow.Caller {
		if job.Definition.Permissions == p || job.Workflow.Workflow.Permissions == p {
			return job.Workflow.File, p.Pos
		}
	}
	return n.Workflow.File, n.Definition.Pos
}

// ClassifyEvent returns the class of e that limits the tokens of its jobs.
func ClassifyEvent(e *stream.Event) permissions.Provenance {
	switch p := permissions.ClassifyEvent(e.Name); {
	case e.Provenance.MergeQueue:
		return permissions.MergeQueue
	case e.Provenance.PullRequest:
		return max(p, permissions.PullRequest)
	default:
		return p
	}
}

// grantToken adds to grants the token that the rules allow. required is true if the workflow references the
// token.
func (n *Node) grantToken(grants *stream.Grants, required bool) {
	scopes, err := n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), ClassifyEvent(n.Workflow.Event))
	if refusal, refused := errors.AsType[permissions.DenialReason](err); !refused {
		grants.Token = &stream.Token{Permissions: scopes, Optional: !required}
	} else if required {
		grants.TokenRefused = refusal
	}
}

// checkCall reports the permissions, cache mode and secrets that the call may not pass to in.
func (in *WorkflowInstance) checkCall() diag.List {
	diagnostics := workflow.CheckPermissions(in.Caller.Definition, in.Caller.BuildPermissionsRoute().GetEffectivePermissions(), in.Workflow)
	cacheMode := ""
	for n := in.Caller; n != nil; n = n.Workflow.Caller {
		cacheMode = cmp.Or(cacheMode, n.Definition.CacheMode, n.Workflow.Workflow.CacheMode)
	}
	diagnostics = append(diagnostics, workflow.CheckCacheMode(in.Caller.Definition, cacheMode, in.Workflow)...)
	in.Caller.Workflow.File.Locate(diagnostics...)
	return append(diagnostics, in.Caller.checkSecrets(&in.Call.Row)...)
}

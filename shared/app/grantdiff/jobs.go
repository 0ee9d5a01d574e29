package grantdiff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A jobKey identifies a job in both streams.
type jobKey struct{ workflow, job string }

func compareJobKeys(a, b jobKey) int {
	return cmp.Or(strings.Compare(a.workflow, b.workflow), strings.Compare(a.job, b.job))
}

// jobCapabilities is the union of the capabilities of all rows of one job.
type jobCapabilities struct {
	workflow *stream.Workflow // the top-level workflow
	node     *plan.Node
	name     string

	capabilities    map[Capability]location
	unlockedActions []plan.ActionUse // local actions for which the stream has no lock
}

func collectJobs(s *stream.Stream, runners config.Runners) map[jobKey]*jobCapabilities {
	jobs := map[jobKey]*jobCapabilities{}
	plan.WalkPotentialJobs(s, func(n *plan.Node, p *stream.Plan) {
		key := jobKey{getWorkflowKey(s, n.Workflow.TopLevel), getJobPath(n)}
		job := jobs[key]
		if job == nil {
			job = &jobCapabilities{workflow: n.Workflow.TopLevel, node: n, name: key.job, capabilities: map[Capability]location{}}
			jobs[key] = job
		}
		if n.Definition.Call != nil {
			job.addCall(n)
			return
		}
		job.addCredentials(n, p)
		job.addRunner(n, p, runners)
		job.addHostAccess(n, p)
	})
	return jobs
}

// getJobPath returns the job's id after the ids of its callers, without row indexes.
func getJobPath(n *plan.Node) string {
	if n.Workflow.Caller == nil {
		return n.Definition.ID
	}
	return getJobPath(n.Workflow.Caller) + "/" + n.Definition.ID
}

// hasCapability reports whether j, which may be nil, has c or a capability that includes c.
func (j *jobCapabilities) hasCapability(c Capability) bool {
	if j == nil {
		return false
	}
	_, exists := j.capabilities[c]
	return exists || c.Kind == TokenRead && j.hasCapability(Capability{TokenWrite, c.Name})
}

func (j *jobCapabilities) hasCredential() bool {
	for c := range j.capabilities {
		if c.isCredential() {
			return true
		}
	}
	return false
}

// addCapability keeps the first location of each capability.
func (j *jobCapabilities) addCapability(kind Kind, name string, at location) {
	if _, exists := j.capabilities[Capability{kind, name}]; !exists {
		j.capabilities[Capability{kind, name}] = at
	}
}

func (j *jobCapabilities) addCredentials(n *plan.Node, p *stream.Plan) {
	for name, secret := range p.Grants.Reads {
		if secret != stream.TokenSecret {
			j.addCapability(Secret, secret, location{n.Workflow.File, n.LocateSecret(name)})
		}
	}
	uses := listActionUses(n)
	scopes := p.Grants.Scopes()
	if slices.ContainsFunc(uses, func(use plan.ActionUse) bool { return use.Lock == nil && !use.Step.Uses.IsCheckout() }) {
		// An action without a lock may take the token through a default input.
		scopes, _ = n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), permissions.Direct)
	}
	j.addTokens(n, scopes, p.Grants.OIDC)
	if e := n.Definition.Environment; e != nil {
		j.addCapability(Environment, cmp.Or(strings.ToLower(p.Environment), formatWithInputs(e.Name, n)), location{n.Workflow.File, e.Name.Pos})
	}
	if len(p.Grants.Secrets) > 0 || len(scopes) > 0 || p.Grants.OIDC {
		j.addExternalCode(n, p, uses)
	}
}

func (j *jobCapabilities) addExternalCode(n *plan.Node, p *stream.Plan, uses []plan.ActionUse) {
	for _, use := range uses {
		if use.Lock == nil && !use.Step.Uses.IsOutside() {
			j.unlockedActions = append(j.unlockedActions, use)
		}
		for _, source := range policy.ListExternalSources(use) {
			if !source.IsCheckout() {
				j.addCapability(ExternalCode, source.Text, location{use.File, use.Step.Uses.Pos})
			}
		}
	}
	for _, c := range policy.ListContainers(n, p) {
		if c.Err == nil {
			image := cmp.Or(c.Spec.Image, formatTemplate(cmp.Or(c.Definition.Field("image"), c.Definition)))
			j.addCapability(ExternalCode, "docker://"+image, location{n.Workflow.File, c.Definition.Pos})
		}
	}
}

func (j *jobCapabilities) addTokens(n *plan.Node, scopes permissions.Scopes, hasOIDC bool) {
	file, pos := n.LocatePermissions(n.Workflow.Facts.Token.FindSourcePermissions(n.BuildPermissionsRoute()))
	for name, level := range scopes {
		kind := TokenRead
		if level == permissions.Write {
			kind = TokenWrite
		}
		j.addCapability(kind, name, location{file, pos})
	}
	if hasOIDC {
		file, pos = n.LocatePermissions(n.BuildPermissionsRoute().GetEffectivePermissions())
		j.addCapability(OIDC, "", location{file, pos})
	}
}

// addCall adds what a job passes to a reusable workflow that the stream does not contain.
func (j *jobCapabilities) addCall(n *plan.Node) {
	call := n.Definition.Call
	j.addCapability(Call, call.Uses.Text, location{n.Workflow.File, call.Uses.Pos})
	if call.InheritSecrets {
		j.addCapability(InheritedSecrets, "", location{n.Workflow.File, call.Uses.Pos})
	}
	for _, binding := range call.Secrets {
		j.addCapability(PassedSecret, formatTemplate(binding.Value), location{n.Workflow.File, binding.Pos})
	}
	scopes, _ := n.Workflow.Facts.Token.GrantScopes(n.BuildPermissionsRoute(), permissions.Direct)
	j.addTokens(n, scopes, n.BuildPermissionsRoute().AllowsOIDC())
}

func (j *jobCapabilities) addRunner(n *plan.Node, p *stream.Plan, runners config.Runners) {
	name := cmp.Or(strings.Join(p.Runner.Names(), ", "), formatTemplate(n.Definition.RunsOn))
	if placement, ok := runners.FindPlacement(p.WorkflowPath(), p.Job, p.Runner.Names()); ok {
		name = "the queue " + placement.Queue
	}
	j.addCapability(Runner, strings.ToLower(name), location{n.Workflow.File, n.Definition.RunsOn.Pos})
}

func (j *jobCapabilities) addHostAccess(n *plan.Node, p *stream.Plan) {
	for _, c := range policy.ListContainers(n, p) {
		if c.Err != nil {
			continue
		}
		for _, access := range c.Spec.ListHostAccess() {
			j.addCapability(HostAccess, access.String(), location{n.Workflow.File, c.Definition.Pos})
		}
	}
	for _, field := range slices.Concat(listContainerExpressions(n.Definition.Container), listServiceExpressions(n.Definition.Services)) {
		j.addCapability(ContainerExpression, formatTemplate(field), location{n.Workflow.File, field.Pos})
	}
}

// listContainerExpressions returns the expressions that can select the options or volumes of container, which may be nil.
func listContainerExpressions(container *workflow.Template) []*workflow.Template {
	fields := []*workflow.Template{container.Field("options"), container.Field("volumes")}
	if container != nil && container.Text != nil {
		fields = append(fields, container) // it can evaluate to the whole mapping
	}
	return slices.DeleteFunc(fields, (*workflow.Template).IsLiteral)
}

func listServiceExpressions(services *workflow.Template) (fields []*workflow.Template) {
	if services == nil || services.Text != nil {
		return listContainerExpressions(services)
	}
	for _, entry := range services.Entries {
		fields = append(fields, listContainerExpressions(entry.Value)...)
	}
	return fields
}

// listActionUses returns the job's steps that use an action. Lock is nil for an action that was not resolved.
func listActionUses(n *plan.Node) []plan.ActionUse {
	uses := n.ListActionUses()
	for _, step := range n.Definition.Steps {
		if step.Uses != nil && n.Workflow.FindLock(n.Job.Locks[step.Uses.Text]) == nil {
			uses = append(uses, plan.ActionUse{Step: step, File: n.Workflow.File})
		}
	}
	return uses
}

// formatWithInputs is [formatTemplate] plus the value that the caller of job passes for each input that t reads.
func formatWithInputs(t *workflow.Template, job *plan.Node) string {
	text := formatTemplate(t)
	if t == nil || t.Text == nil || job.Workflow.Caller == nil {
		return text
	}
	for _, name := range t.Text.ListProperties("inputs") {
		text += ", where " + name + " is " + formatWithInputs(findInputValue(job.Workflow, name), job.Workflow.Caller)
	}
	return text
}

// formatTemplate returns the scalars of t as they are written. It names a value that is not known statically.
func formatTemplate(t *workflow.Template) string {
	switch {
	case t == nil:
		return "nothing"
	case t.Text != nil:
		return t.Text.String()
	case len(t.Items)+len(t.Entries) == 0:
		value, _ := t.Eval(&expr.Scope{}) // a literal cannot fail
		return expr.ToJSON(value)
	}
	var parts []string
	for _, item := range t.Items {
		parts = append(parts, formatTemplate(item))
	}
	for _, entry := range t.Entries {
		parts = append(parts, formatTemplate(entry.Value))
	}
	return strings.Join(parts, ", ")
}

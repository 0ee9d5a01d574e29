package policy

import (
	"cmp"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// RequiresIsolation reports whether p requires the jobs of event to run in isolation.
func RequiresIsolation(p config.Policy, event *stream.Event) bool {
	return p.Isolate == config.IsolateAlways || p.Isolate == config.IsolateForks && event.Provenance.Fork
}

func getValue(v expr.Value, keys ...string) expr.Value {
	for _, key := range keys {
		object, _ := v.(*expr.Object)
		v = object.Get(key)
	}
	return v
}

// getText returns the scalar at a path of keys, or "" if it is not known yet.
func getText(v expr.Value, keys ...string) string {
	if v = getValue(v, keys...); expr.IsKnown(v) && expr.IsScalar(v) {
		return expr.ToString(v)
	}
	return ""
}

func getTexts(v expr.Value, key string) (texts []string) {
	if list, ok := getValue(v, key).(*expr.Array); ok {
		for _, item := range list.Items {
			texts = append(texts, getText(item))
		}
	}
	return texts
}

// A Container is a job container or a service, as far as it is known before the job runs.
type Container struct {
	Spec       *containerspec.Spec
	Err        error              // why it cannot run; Spec is then nil
	Definition *workflow.Template // its definition
}

// ListContainers returns the job's container and services, for each of plans.
// The runner checks them again once outputs and secrets are known.
func ListContainers(n *plan.Node, plans ...*stream.Plan) (containers []Container) {
	if n.Definition.Container == nil && n.Definition.Services == nil {
		return nil
	}
	addContainer := func(t *workflow.Template, v expr.Value, role containerspec.Role) {
		c := &workflow.Container{
			Image: cmp.Or(getText(v), getText(v, "image")), Options: getText(v, "options"),
			Ports: getTexts(v, "ports"), Volumes: getTexts(v, "volumes"),
		}
		if c.Image != "" || !expr.IsKnown(v) && !expr.IsKnown(getValue(v, "image")) {
			spec, err := containerspec.Parse(c, role)
			containers = append(containers, Container{spec, err, t})
		}
	}
	rows := []*stream.Row{nil}
	for i, p := range plans {
		rows = append(rows[:i], &p.Row)
	}
	for _, row := range rows {
		// An evaluation error fails the job at run time, as on GitHub.
		if scope, err := n.NewScope(row); err == nil {
			v, _ := n.Definition.Container.Eval(scope)
			addContainer(n.Definition.Container, v, containerspec.Job)
			v, _ = n.Definition.Services.Eval(scope)
			services, _ := v.(*expr.Object)
			for name, service := range services.All() {
				addContainer(cmp.Or(n.Definition.Services.Field(name), n.Definition.Services), service, containerspec.Service)
			}
		}
	}
	return containers
}

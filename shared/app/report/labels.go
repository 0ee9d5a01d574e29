package report

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// listLabelChoices returns the labels that an expression such as `x && 'large' || 'small'` can select.
// isComplete is false if it can also have other values.
func listLabelChoices(n *plan.Node, row *stream.Row) (labels []string, isComplete bool) {
	scope, err := n.NewScope(row)
	if err != nil {
		return nil, false
	}
	value, _ := n.Definition.RunsOn.Eval(scope) // the planner reports the error
	values, isComplete := expr.ListTruthyValues(value)
	for _, value := range values {
		if label, ok := value.(expr.String); ok {
			labels = append(labels, string(label))
		}
	}
	return labels, isComplete && len(labels) > 0 && len(labels) == len(values)
}

var getHostedLabelPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:ubuntu|macos|windows)-(?:latest|\d[\d.]*)(?:-\w+)*`)
})

// findHostedLabels returns the labels of GitHub-hosted runners in `runs-on`, and in the matrix and the inputs that it reads.
func findHostedLabels(n *plan.Node) (labels []string) {
	fields := []*workflow.Template{n.Definition.RunsOn}
	if slices.ContainsFunc(slices.Collect(n.Definition.RunsOn.Expressions()), func(t *workflow.Template) bool { return t.Text.Mentions("matrix") }) {
		fields = append(fields, n.Definition.Strategy)
	}
	var inputNames []string
	for _, field := range fields {
		labels = append(labels, findLabelsInTemplate(field)...)
		for t := range field.Expressions() {
			inputNames = append(inputNames, t.Text.ListProperties("inputs")...)
		}
	}
	for _, name := range sortUnique(inputNames) {
		labels = append(labels, findLabelsInInput(n.Workflow, name)...)
	}
	return labels
}

func findLabelsInInput(instance *plan.WorkflowInstance, name string) (labels []string) {
	if instance.Caller != nil {
		for _, binding := range instance.Caller.Definition.Call.With {
			if strings.EqualFold(binding.Name, name) {
				return findLabelsInTemplate(binding.Value)
			}
		}
	}
	for _, trigger := range instance.Workflow.On {
		if input := workflow.FindInput(trigger.Inputs, name); input != nil {
			labels = append(labels, findLabelsInTemplate(input.Default)...)
			labels = append(labels, getHostedLabelPattern().FindAllString(strings.Join(input.Options, " "), -1)...)
		}
	}
	return labels
}

func findLabelsInTemplate(t *workflow.Template) (labels []string) {
	if t == nil {
		return nil
	}
	if t.Text != nil {
		return getHostedLabelPattern().FindAllString(t.Text.String(), -1)
	}
	for _, item := range t.Items {
		labels = append(labels, findLabelsInTemplate(item)...)
	}
	for _, entry := range t.Entries {
		labels = append(labels, findLabelsInTemplate(entry.Value)...)
	}
	return labels
}

package pipeline

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
)

// forwardedOutputPattern matches an expression that only forwards job results or outputs, and so cannot fail.
var forwardedOutputPattern = sync.OnceValue(func() *regexp.Regexp {
	const reference = `\s*jobs\.[\w-]+\.(result|outputs\.[\w-]+)\s*`
	return regexp.MustCompile(`\$\{\{` + reference + `(\|\|` + reference + `)*\}\}`)
})

// HasOutputsStep reports whether node is a call with an output whose evaluation can fail.
// Such a call gets an [OutputsStep], so that the failure has a step to fail.
func HasOutputsStep(node *plan.Node) bool {
	return slices.ContainsFunc(node.Calls, func(call *plan.WorkflowInstance) bool {
		for _, output := range call.Workflow.FindTrigger("workflow_call").Outputs {
			for template := range output.Value.Expressions() {
				if strings.Contains(forwardedOutputPattern().ReplaceAllString(template.Text.String(), ""), "${{") {
					return true
				}
			}
		}
		return false
	})
}

// addOutputsStep adds the [OutputsStep] of node, unless a stage has yet to upload some of the called jobs.
func (b *builder) addOutputsStep(node *plan.Node) {
	if !HasOutputsStep(node) || b.stages.mergeStagesOf(node, nil) != nil {
		return
	}
	step := &Step{Kind: OutputsStep, Key: formatKey(b.Name, node.Name(), "-outputs"), Label: "Outputs of " + node.Definition.ID, Node: node}
	for _, producer := range FindResultProducers([]*plan.Node{node}) {
		step.DependsOn = append(step.DependsOn, Dependency{Step: FormatPlanKey(producer)})
	}
	b.Steps = append(b.Steps, step)
}

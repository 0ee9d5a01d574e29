package grantdiff

import (
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

func parseCondition(n *plan.Node) *expr.Expr { return parseTemplate(n.Definition.If) }

// parseTemplate returns a scalar template as one expression. An invalid or missing template is the empty expression, which is null.
func parseTemplate(t *workflow.Template) *expr.Expr {
	source := ""
	if t != nil && t.Text != nil {
		source = t.Text.FormatExpression()
	} else if t != nil {
		source = formatTemplate(t)
	}
	parsed, err := expr.Parse(source)
	if err != nil {
		parsed, _ = expr.Parse("")
	}
	return parsed
}

// splitOperands returns the operands of nested uses of the operator op, or node itself if it has another operator.
func splitOperands(node *expr.Node, op expr.Op) (operands []*expr.Node) {
	if node.Op != op {
		return []*expr.Node{node}
	}
	for _, arg := range node.Args {
		operands = append(operands, splitOperands(arg, op)...)
	}
	return operands
}

func isCall(node *expr.Node, function string) bool {
	return node.Op == expr.OpCall && node.Name == function
}

// getPropertyName returns NAME if node is context.NAME.
func getPropertyName(node *expr.Node, context string) (string, bool) {
	if node.Op != expr.OpIndex || node.Args[0].Op != expr.OpContext || node.Args[0].Name != context {
		return "", false
	}
	name, isString := node.Args[1].Value.(expr.String)
	return string(name), isString
}

// formatCanonical returns a text that is equal for expressions that differ only in spacing, parentheses and letter case.
// It includes the value that the caller of job passes for each input, so that changing that value changes the condition.
func formatCanonical(node *expr.Node, job *plan.Node) string {
	if name, isInput := getPropertyName(node, "inputs"); isInput && job.Workflow.Caller != nil {
		return formatCanonical(parseTemplate(findInputValue(job.Workflow, name)).Root(), job.Workflow.Caller)
	}
	if node.Op == expr.OpLiteral {
		return strings.ToLower(expr.ToJSON(node.Value)) // GitHub compares strings without regard to case
	}
	args := make([]string, len(node.Args))
	for i, arg := range node.Args {
		args[i] = formatCanonical(arg, job)
	}
	name := node.Name
	if node.Op == expr.OpIndex {
		name = "" // a.b and a['b'] are equal
	}
	return fmt.Sprintf("%d%s(%s)", node.Op, name, strings.Join(args, ","))
}

// findInputValue returns the value that the caller passes for an input of a called workflow, or else its default, or nil.
func findInputValue(called *plan.WorkflowInstance, name string) *workflow.Template {
	for _, binding := range called.Caller.Definition.Call.With {
		if strings.EqualFold(binding.Name, name) {
			return binding.Value
		}
	}
	if trigger := called.Workflow.FindTrigger("workflow_call"); trigger != nil {
		if input := workflow.FindInput(trigger.Inputs, name); input != nil {
			return input.Default
		}
	}
	return nil
}

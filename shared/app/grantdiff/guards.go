package grantdiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

type guardKind int

const (
	conditionGuard   guardKind = iota // one operand of the top-level && of an `if`
	environmentGuard                  // the environment of a needed job
	successGuard                      // the job runs only if its needs succeed
	needGuard                         // a job that is needed, directly or transitively
)

// A guard is a requirement that must hold before a job runs.
type guard struct {
	kind guardKind
	// alternatives are the canonical operands of a condition's ||, of which one must be true.
	// For the other kinds, the only element names the environment or the job.
	alternatives []string
	description  string
}

// implies reports whether other holds whenever g does.
func (g guard) implies(other guard) bool {
	return g.kind == other.kind && !slices.ContainsFunc(g.alternatives, func(a string) bool { return !slices.Contains(other.alternatives, a) })
}

func (g guard) isImpliedByAny(guards []guard) bool {
	return slices.ContainsFunc(guards, func(other guard) bool { return other.implies(g) })
}

// findRemovedGuards reports the guards that baseline, which may be nil, has and current does not.
func findRemovedGuards(baseline, current *jobCapabilities) (diagnostics diag.List) {
	if baseline == nil {
		return nil
	}
	n := current.node
	if environment := baseline.node.Definition.Environment; environment != nil && n.Definition.Environment == nil {
		diagnostics = append(diagnostics, newEscalation(location{n.Workflow.File, n.Definition.Pos},
			"job %q can now run without the environment %s", current.name, formatTemplate(environment.Name)))
	}
	if !current.hasCredential() {
		return diagnostics
	}
	at := location{n.Workflow.File, n.Definition.Pos}
	if n.Definition.If != nil {
		at.pos = n.Definition.If.Pos
	}
	currentGuards := listGuards(n, true)
	for _, g := range listGuards(baseline.node, false) {
		if !g.isImpliedByAny(currentGuards) {
			diagnostics = append(diagnostics, newEscalation(at, "job %q holds a credential and can now run without %s", current.name, g.description))
			currentGuards = append(currentGuards, g) // several needs can have the same guard
		}
	}
	return append(diagnostics, findRemovedStepGuards(baseline, current, currentGuards)...)
}

// listGuards returns the guards of n, those of the needed jobs whose skipping would skip n, and those of its callers.
// includeVacuous adds the success guard of a job that has no needs, which always holds.
func listGuards(n *plan.Node, includeVacuous bool) (guards []guard) {
	for ; n != nil; n = n.Workflow.Caller {
		guards = append(guards, listConditionGuards(n)...)
		hasNeeds := len(n.Needs()) > 0
		if hasNeeds && requiresSuccess(n) || !hasNeeds && includeVacuous {
			path := getJobPath(n)
			guards = append(guards, guard{successGuard, []string{path}, fmt.Sprintf("the success of the jobs that %q needs", path)})
		}
		guards = append(guards, listNeedGuards(n)...)
		for _, need := range listGatingNeeds(n) {
			guards = append(guards, listConditionGuards(need)...)
			if environment := need.Definition.Environment; environment != nil {
				name := formatTemplate(environment.Name)
				guards = append(guards, guard{environmentGuard, []string{strings.ToLower(name)}, fmt.Sprintf("the environment %s of job %q", name, getJobPath(need))})
			}
		}
	}
	return guards
}

// listNeedGuards returns a guard for each direct and transitive need of n.
func listNeedGuards(n *plan.Node) (guards []guard) {
	isVisited := map[*plan.Node]bool{}
	for queue := slices.Clone(n.Needs()); len(queue) > 0; queue = queue[1:] {
		if need := queue[0]; !isVisited[need] {
			isVisited[need] = true
			path := getJobPath(need)
			guards = append(guards, guard{needGuard, []string{strings.ToLower(path)}, fmt.Sprintf("needing job %q", path)})
			queue = append(queue, need.Needs()...)
		}
	}
	return guards
}

// listGatingNeeds returns the direct and transitive needs of n whose result decides whether n runs.
// The implicit success() covers every transitive need. A job that overrides it depends only on those that its `if` reads.
func listGatingNeeds(n *plan.Node) (gating []*plan.Node) {
	// isTransitive maps each visited job to whether all of its own needs were added.
	isTransitive := map[*plan.Node]bool{}
	var visitNeeds func(job *plan.Node, includeAll bool)
	visitNeeds = func(job *plan.Node, includeAll bool) {
		includeAll = includeAll || requiresSuccess(job)
		for _, need := range job.Needs() {
			if !includeAll && !readsNeed(job, need.Definition.ID) {
				continue
			}
			wasTransitive, isVisited := isTransitive[need]
			if !isVisited {
				gating = append(gating, need)
			}
			if !isVisited || includeAll && !wasTransitive {
				isTransitive[need] = includeAll
				visitNeeds(need, includeAll)
			}
		}
	}
	visitNeeds(n, false)
	return gating
}

// requiresSuccess reports whether the `if` of n is false unless its needs succeeded.
func requiresSuccess(n *plan.Node) bool {
	if !n.Definition.If.ChecksStatus() {
		return true
	}
	return slices.ContainsFunc(splitOperands(parseCondition(n).Root(), expr.OpAnd), func(operand *expr.Node) bool { return isCall(operand, "success") })
}

// readsNeed reports whether the `if` of n, which must have one, reads needs.<id> or needs.*.
func readsNeed(n *plan.Node, id string) (found bool) {
	expr.Walk(parseCondition(n).Root(), func(node *expr.Node) bool {
		name, isProperty := getPropertyName(node, "needs")
		found = found || isProperty && strings.EqualFold(name, id) || node.Op == expr.OpContext && node.Name == "needs"
		return !isProperty
	})
	return found
}

func listConditionGuards(n *plan.Node) []guard {
	return splitIntoGuards(n.Definition.If, n, fmt.Sprintf(" of job %q", getJobPath(n)))
}

// splitIntoGuards returns the guards in t, which is nil or the `if` of n or of one of its steps. suffix ends each description.
func splitIntoGuards(t *workflow.Template, n *plan.Node, suffix string) (guards []guard) {
	if t == nil {
		return nil
	}
	condition := parseTemplate(t)
	for _, operand := range splitOperands(condition.Root(), expr.OpAnd) {
		if isUnrestrictive(operand) {
			continue
		}
		g := guard{kind: conditionGuard, description: fmt.Sprintf("the condition `%s`%s", condition.String()[operand.Start:operand.End], suffix)}
		for _, alternative := range splitOperands(operand, expr.OpOr) {
			g.alternatives = append(g.alternatives, formatCanonical(alternative, n))
		}
		guards = append(guards, g)
	}
	return guards
}

// isUnrestrictive reports whether a condition restricts nothing beyond the success guard.
func isUnrestrictive(node *expr.Node) bool {
	return node.Op == expr.OpLiteral && expr.IsTruthy(node.Value) || isCall(node, "success") || isCall(node, "always") ||
		node.Op == expr.OpNot && isCall(node.Args[0], "cancelled")
}

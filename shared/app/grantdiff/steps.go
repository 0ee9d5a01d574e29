package grantdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A stepEffect is one sensitive operation of a step, and the guards of the step's `if`.
// Steps have no stable identity, so they are matched between streams by their operations.
type stepEffect struct {
	operation string // a verb phrase, as in "read secrets.KEY"
	guards    []guard
	pos       diag.Pos
}

// findRemovedStepGuards reports each operation of current that is less guarded than in every step of baseline that has it.
// jobGuards hold for all steps of current.
func findRemovedStepGuards(baseline, current *jobCapabilities, jobGuards []guard) (diagnostics diag.List) {
	includeCode := current.hasJobWideCredential()
	baselineEffects := baseline.listStepEffects(includeCode)
	reportedSteps := map[diag.Pos]bool{}
	for _, effect := range current.listStepEffects(includeCode) {
		removed := findRemovedGuard(baselineEffects, effect.operation, slices.Concat(effect.guards, jobGuards))
		if removed != nil && !reportedSteps[effect.pos] {
			reportedSteps[effect.pos] = true
			diagnostics = append(diagnostics, newEscalation(location{current.node.Workflow.File, effect.pos},
				"a step of job %q can now %.100s without %s", current.name, effect.operation, removed.description))
		}
	}
	return diagnostics
}

// findRemovedGuard returns a guard of operation in baselineEffects that currentGuards do not imply.
// It returns nil if they imply all the guards of one such effect, or if there is no such effect.
func findRemovedGuard(baselineEffects []stepEffect, operation string, currentGuards []guard) (removed *guard) {
	for _, effect := range baselineEffects {
		if effect.operation != operation {
			continue
		}
		index := slices.IndexFunc(effect.guards, func(g guard) bool { return !g.isImpliedByAny(currentGuards) })
		if index < 0 {
			return nil
		}
		removed = cmp.Or(removed, &effect.guards[index])
	}
	return removed
}

// listStepEffects returns the reads of credentials by the job's steps and, if includeCode, their actions and scripts.
func (j *jobCapabilities) listStepEffects(includeCode bool) (effects []stepEffect) {
	for _, step := range j.node.Definition.Steps {
		var operations []string
		for _, field := range step.Templates() {
			for _, name := range listCredentialNames(field) {
				operations = append(operations, "read "+name)
			}
		}
		if includeCode && step.Uses != nil {
			action, _, _ := strings.Cut(step.Uses.Text, "@")
			operations = append(operations, "run "+action)
		} else if includeCode && step.Run != nil {
			operations = append(operations, fmt.Sprintf("run %q", formatTemplate(step.Run)))
		}
		guards := splitIntoGuards(step.If, j.node, "")
		for _, operation := range operations {
			effects = append(effects, stepEffect{operation, guards, step.Pos})
		}
	}
	return effects
}

// hasJobWideCredential reports whether a step that names no credential can have a secret, write access or OIDC.
func (j *jobCapabilities) hasJobWideCredential() bool {
	for c := range j.capabilities {
		if c.Kind == OIDC || c.Kind == TokenWrite {
			return true
		}
	}
	return len(listCredentialNames(j.node.Definition.Env))+len(listCredentialNames(j.node.Workflow.Workflow.Env)) > 0
}

// listCredentialNames returns the secrets and the token that field, which may be nil, names.
func listCredentialNames(field *workflow.Template) (names []string) {
	for t := range field.Expressions() {
		secrets := t.Text.ListProperties("secrets")
		if len(secrets) == 0 && t.Text.Mentions("secrets") {
			names = append(names, "a secret with a computed name")
		}
		if slices.ContainsFunc(t.Text.ListProperties("github"), func(name string) bool { return strings.EqualFold(name, "token") }) {
			secrets = append(secrets, stream.TokenSecret)
		}
		for _, name := range secrets {
			names = append(names, "secrets."+strings.ToUpper(name))
		}
	}
	return names
}

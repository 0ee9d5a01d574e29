package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/envfile"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// runAction runs one phase of a `uses` step.
func runAction(ctx context.Context, s *step) error {
	resolver := s.job.actions
	resolveCtx, release := s.withJobCancellation(ctx)
	action, err := resolver.resolveInvocation(resolveCtx, s.frame, s.definition)
	release()
	if err != nil {
		return err
	}
	s.github.SetString("action_repository", action.lock.Repository).SetString("action_ref", action.lock.Ref)
	inputs, err := evaluateInputs(s, action.lock)
	if err != nil {
		return err
	}
	s.logHeader(nil, inputs)

	metadata := action.lock.Action // nil for a docker:// image
	switch {
	case action.lock.Type == stream.LockCheckout:
		return runCheckout(ctx, s, inputs)
	case metadata != nil && metadata.Using.Text == "composite":
		return runCompositeAction(ctx, s, action, inputs)
	case metadata != nil && metadata.Post != "":
		resolver.registerPostStep(action, postStep{s.frame, s.definition, cmp.Or(metadata.PostIf, alwaysCondition())})
	}
	if metadata != nil && metadata.Pre != "" && action.lock.Workspace && s.phase == mainPhase {
		s.log.Warning("as on GitHub, the pre stage of a local action does not run: " + action.lock.Uses)
	}
	err = s.runWithEnvFiles(func(*envfile.Files) error {
		if metadata == nil || metadata.Using.Text == "docker" {
			return runDockerAction(ctx, s, action, inputs)
		}
		return runJavaScriptAction(ctx, s, action, inputs)
	})
	resolver.saveState(action, s.savedState)
	return err
}

// evaluateInputs evaluates the step's `with`, and the defaults of the inputs that it omits.
func evaluateInputs(s *step, lock *stream.Lock) ([]envvar.Var, error) {
	inputs, err := s.definition.With.AsPairs(s.newScope())
	if err != nil || lock.Action == nil {
		return inputs, err
	}
	if s.phase == mainPhase {
		for _, warning := range listInputWarnings(s.definition.Uses.Text, lock.Action, inputs) {
			s.log.Warning(warning)
		}
	}
	explicitInputs := setVars(expr.NewObject(), inputs)
	scope := s.newMetadataScope()
	for _, input := range lock.Action.Inputs {
		if _, isExplicit := explicitInputs.Lookup(input.Name); isExplicit {
			continue
		}
		value, err := input.Default.AsString(scope)
		if err != nil {
			return nil, lock.File().WrapError(err)
		}
		inputs = append(inputs, envvar.Var{Name: input.Name, Value: value})
	}
	return inputs, nil
}

// listInputWarnings describes each of inputs that metadata deprecates or does not declare.
func listInputWarnings(uses string, metadata *workflow.Action, inputs []envvar.Var) (warnings []string) {
	for _, input := range inputs {
		declared := workflow.FindInput(metadata.Inputs, input.Name)
		isDockerOverride := metadata.Using.Text == "docker" && (strings.EqualFold(input.Name, "args") || strings.EqualFold(input.Name, "entrypoint"))
		switch {
		case declared != nil && declared.Deprecation != "":
			warnings = append(warnings, fmt.Sprintf("input %q is deprecated: %s", input.Name, declared.Deprecation))
		case declared == nil && !isDockerOverride:
			warnings = append(warnings, fmt.Sprintf("%s has no input %q", uses, input.Name))
		}
	}
	return warnings
}

// getEntrypoint returns the script or the container entrypoint that metadata gives for p.
func getEntrypoint(metadata *workflow.Action, p phase) string {
	switch p {
	case prePhase:
		return metadata.Pre
	case postPhase:
		return metadata.Post
	}
	return metadata.Main
}

// buildActionEnv returns the STATE_ and INPUT_ variables of action.
func buildActionEnv(resolver *actionResolver, action *invocation, inputs []envvar.Var) []envvar.Var {
	env := resolver.getStateEnv(action)
	for _, input := range inputs {
		env = append(env, envvar.Var{Name: "INPUT_" + strings.ToUpper(strings.ReplaceAll(input.Name, " ", "_")), Value: input.Value})
	}
	return env
}

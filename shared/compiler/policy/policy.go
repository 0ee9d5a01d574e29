// Package policy admits or rejects plans.
//
// [Run] is the verify stage: it recomputes each plan's grants, applies the rules and adds an
// admission record. A back end calls [CheckAdmission] before it runs anything, and [ExpandDeferred] to plan
// and check a deferred job. Digests were already verified when the stream was read.
//
// Each rule_*.go file defines one family of rules, and checker.go lists them all.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Errors for a stream that skipped a stage.
var (
	ErrNotPlanned  = errors.New("the stream has not been planned")
	ErrNotAdmitted = errors.New("the stream has not been admitted")
)

// Run applies the rules, which add diagnostics, and records the admission.
func Run(s *stream.Stream, opts Options) error {
	if slices.ContainsFunc(s.ListRunnableWorkflows(), func(w *stream.Workflow) bool { return !w.Planned }) {
		return ErrNotPlanned
	}
	g, err := plan.Load(s)
	if err := cmp.Or(err, opts.checkFacts(s), checkForkFacts(s, opts.Policy)); err != nil {
		return err
	}
	for _, in := range g.Workflows {
		diagnostics, err := checkJobs(opts, in.Nodes...)
		if err != nil {
			return err
		}
		s.AddDiagnostics(in.TopLevel, slices.Concat(diagnostics, checkWorkflow(opts, in.TopLevel, in.Event))...)
	}
	if !opts.IsValidation {
		s.Admission = newAdmission(s, opts.Profile, opts.Policy)
	}
	return nil
}

// CheckAdmission rejects a stream that differs from its admission record. It then applies the rules again,
// with the recorded policy tightened by settings, and returns the workflows that can run and that policy.
func CheckAdmission(s *stream.Stream, settings *config.Config) ([]*plan.WorkflowInstance, Options, error) {
	recorded := s.Admission
	if recorded == nil {
		return nil, Options{}, ErrNotAdmitted
	}
	if err := s.CheckSelection(); err != nil {
		return nil, Options{}, err
	}
	if err := compareAdmissions(newAdmission(s, recorded.Profile, recorded.Policy), recorded); err != nil {
		return nil, Options{}, fmt.Errorf("the stream is not the one that was admitted: %w", err)
	}
	policy, err := settings.TightenPolicy(recorded.Policy)
	if err != nil {
		return nil, Options{}, err
	}
	opts := NewOptions(recorded.Profile, policy, settings)
	g, err := plan.Load(s)
	if err == nil && opts.HasTokenCommand && !opts.Token.JobPermissions {
		err = opts.checkFacts(s) // otherwise job-level permissions could widen the request to token.command
	}
	if err != nil {
		return nil, opts, err
	}
	var admitted []*plan.WorkflowInstance
	for _, in := range g.Workflows {
		if slices.Contains(recorded.Refused, in.TopLevel.Name()) {
			continue
		}
		diagnostics, err := checkJobs(opts, in.Nodes...)
		if err != nil {
			return nil, opts, err
		}
		diagnostics = filterErrors(diagnostics)
		if len(diagnostics) == 0 {
			admitted = append(admitted, in)
		}
		s.AddDiagnostics(in.TopLevel, diagnostics...)
	}
	return admitted, opts, nil
}

func filterErrors(diagnostics diag.List) diag.List {
	return slices.DeleteFunc(diagnostics, func(d *diag.Diagnostic) bool { return d.Severity != diag.Error })
}

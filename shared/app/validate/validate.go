// Package validate checks whether workflows can run, without running them.
//
// [Run] compiles each repository in [compiler.Analyze] mode, and summarizes
// each workflow in a [Report].
package validate

import (
	"context"
	"slices"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options say what to validate.
type Options struct {
	Dir string
	// AllEvents also evaluates each workflow under each event that it declares.
	AllEvents bool
	// Compiler has the targets and the stages' settings. Its Mode is ignored.
	Compiler compiler.Options
}

// Run validates the targets, several repositories in parallel, and calls emit for each target in order.
func Run(ctx context.Context, opts Options, emit func(*Report)) error {
	opts.Compiler.Mode = compiler.Analyze
	groups := parse.GroupByRepository(opts.Compiler.Targets)
	return runInParallel(ctx, len(groups), func(ctx context.Context, index int) ([]*Report, error) {
		return validateRepository(ctx, groups[index], opts)
	}, emit)
}

func validateRepository(ctx context.Context, targets []parse.Target, opts Options) ([]*Report, error) {
	opts.Compiler.Targets = targets
	v, err := newValidator(ctx, opts)
	if err != nil {
		return nil, err
	}
	reportsByPath, err := v.evaluateWorkflows(ctx, v.locked.Workflows, opts.Compiler.Event.Name)
	if err != nil {
		return nil, err
	}
	if opts.AllEvents {
		if err := v.addEvaluations(ctx, reportsByPath); err != nil {
			return nil, err
		}
	}
	reports := make([]*Report, len(targets))
	for i, target := range targets {
		reports[i] = reportsByPath[target.Name()]
	}
	return reports, nil
}

// A validator holds the locked workflows of one repository.
type validator struct {
	opts   compiler.Options
	locked *stream.Stream
	// unavailable has, by workflow name, the errors for remote sources that could not be
	// fetched. They are kept out of locked, so that those workflows are still planned.
	unavailable map[string]diag.List
}

func newValidator(ctx context.Context, opts Options) (*validator, error) {
	v := &validator{opts: opts.Compiler, locked: stream.New(opts.Dir), unavailable: map[string]diag.List{}}
	v.opts.Event.Checkouts = &event.CheckoutCache{}
	compiler.Parse(v.locked, v.opts)
	if err := compiler.Lock(ctx, v.locked, v.opts); err != nil {
		return nil, err
	}
	v.opts.Targets = nil
	v.opts.Lock = lock.Options{}
	if !opts.Compiler.Lock.Resolve {
		return v, nil
	}
	v.extractUnavailableSources()
	return v, compiler.Lock(ctx, v.locked, v.opts)
}

// extractUnavailableSources moves errors to v.unavailable, and unlocks the workflows that have no other error.
func (v *validator) extractUnavailableSources() {
	s := v.locked
	s.Diagnostics = slices.DeleteFunc(s.Diagnostics, func(d *diag.Diagnostic) bool {
		isSourceError := d.Class == diag.Unavailable && slices.ContainsFunc(s.Workflows, func(w *stream.Workflow) bool { return w.Name() == d.Workflow })
		if isSourceError {
			v.unavailable[d.Workflow] = append(v.unavailable[d.Workflow], d)
		}
		return isSourceError
	})
	for _, w := range s.ListRunnableWorkflows() {
		if v.unavailable[w.Name()] != nil {
			w.Locks = nil
		}
	}
}

// evaluateWorkflows compiles copies of workflows under one event, or any if eventName
// is empty, and returns the reports by path.
func (v *validator) evaluateWorkflows(ctx context.Context, workflows []*stream.Workflow, eventName string) (map[string]*Report, error) {
	subset, opts := *v.locked, v.opts
	subset.Workflows = workflows
	opts.Event.Name = eventName
	s := subset.Clone()
	if err := compiler.Compile(ctx, s, opts); err != nil {
		return nil, err
	}
	reports := map[string]*Report{}
	for _, w := range s.Workflows {
		report := &Report{Path: w.Name(), Result: Admitted, Diagnostics: diag.List{}}
		if opts.Policy.Profile == "" {
			report.Result = Compilable
		}
		if w.Untriggered != "" {
			report.Result = NotApplicable
		} else {
			s.Diagnostics = append(s.Diagnostics, v.unavailable[report.Path]...)
		}
		reports[report.Path] = report
	}
	for _, d := range s.Diagnostics.Sorted() {
		if reports[d.Workflow] == nil {
			reports[d.Workflow] = &Report{Path: d.Workflow, Result: NotApplicable}
		}
		reports[d.Workflow].addDiagnostic(d)
	}
	return reports, nil
}

// addEvaluations adds to each report an evaluation for each event that its workflow declares.
func (v *validator) addEvaluations(ctx context.Context, reports map[string]*Report) error {
	for _, report := range reports {
		report.Validation = new(*report)
		report.Evaluations = []Evaluation{}
	}
	for _, w := range v.locked.ListRunnableWorkflows() {
		for _, trigger := range w.Definition.On {
			evaluated, err := v.evaluateWorkflows(ctx, []*stream.Workflow{w}, trigger.Event)
			if err != nil {
				return err
			}
			reports[w.Name()].addEvaluation(trigger.Event, evaluated[w.Name()])
		}
	}
	return nil
}

package policy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// rules are all the rules of the policy. To add one, define it in a rule_*.go file,
// list it here, and add a file named after each of its codes to testdata.
var rules = rule.Set[*checker]{
	pathFilterRule, triggerRule,
	executablesRule, snapshotRule, containerRule,
	sourceRule, unlockedActionRule, checkoutRule, dockerActionRule, retiredActionRule,
	grantLimitRule, queueRule, environmentRule, environmentSecretRule, forkRule,
	tokenScopeRule, tokenIssuerRule, containerOIDCRule,
}

// A checker is the state of the rules while they check one workflow.
type checker struct {
	Options
	reporter rule.Reporter

	// event is the workflow's event, or nil if the workflow has no plans.
	event        *stream.Event
	checkedCalls map[*stream.Lock]bool // called workflows that were checked before their expansion
	tokenResults map[tokenKey]bool     // whether each checked token was deficient
	previousPlan *stream.Plan
}

func newChecker(opts Options) *checker {
	return &checker{Options: opts, checkedCalls: map[*stream.Lock]bool{}, tokenResults: map[tokenKey]bool{}}
}

// checkJobs applies the rules to nodes and to the jobs that they call.
// It returns an error for a record that does not match its workflow.
func checkJobs(opts Options, nodes ...*plan.Node) (_ diag.List, err error) {
	c := newChecker(opts)
	for _, top := range nodes {
		top.Walk(func(n *plan.Node) {
			if n.Job == nil || err != nil {
				return
			}
			if !opts.IsValidation {
				err = cmp.Or(n.Audit(), checkRunnable(n))
			}
			if n.Deferred != nil || len(n.Calls) > 0 || slices.ContainsFunc(n.Plans, func(p *stream.Plan) bool { return !p.Skip }) {
				c.checkJob(n)
				n.WalkPlans(c.Runners, c.checkPlan)
			}
		})
	}
	return c.reporter.Diagnostics.Sorted(), err
}

// checkWorkflow applies the rules about a top-level workflow. event is nil if w has no plans.
func checkWorkflow(opts Options, w *stream.Workflow, event *stream.Event) diag.List {
	c := &checker{Options: opts, event: event}
	rules.CheckWorkflow(c, w)
	return c.reporter.Diagnostics
}

// checkRunnable rejects a job that was planned only for validation.
func checkRunnable(n *plan.Node) error {
	if n.Workflow.Event.Origin == stream.OriginAny {
		return fmt.Errorf("%s was planned without an event", n.Workflow.TopLevel.Name())
	}
	for _, lock := range lockset.CollectTransitive(n.Job.Locks, n.Workflow.FindLock) {
		if err := lockset.CheckRunnable(lock); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) checkJob(n *plan.Node) {
	rules.CheckJob(c, n)
	// Check the jobs of a deferred call now, so that a violation does not first appear at run time.
	if lock := n.FindCalledLock(); lock != nil && len(n.Calls) == 0 && !c.checkedCalls[lock] {
		c.checkedCalls[lock] = true
		if called := n.PreviewCall(stream.Row{}); called != nil {
			called.Walk(c.checkJob)
		}
	}
}

func (c *checker) checkPlan(n *plan.Node, p *stream.Plan) {
	if c.previousPlan == nil || !isEquivalentForRules(c.previousPlan, p) {
		c.previousPlan = p
		rules.CheckPlan(c, n, p)
	}
}

// isEquivalentForRules reports whether two plans are equal in every field that a rule reads, as most rows of a matrix are.
func isEquivalentForRules(a, b *stream.Plan) bool {
	return a.JobRef == b.JobRef && a.Environment == b.Environment &&
		slices.Equal(a.Runner.Labels, b.Runner.Labels) && a.Runner.Group == b.Runner.Group &&
		maps.Equal(a.Grants.Reads, b.Grants.Reads) && a.Grants.Withheld == b.Grants.Withheld &&
		a.Grants.TokenRefused == b.Grants.TokenRefused && reflect.DeepEqual(a.Grants.Token, b.Grants.Token)
}

// report adds d. Without a profile, a diagnostic that depends on the operator's configuration is only a note.
func (c *checker) report(file diag.File, d *diag.Diagnostic) {
	if c.Profile == "" && (d.Class == diag.Setup || d.Class == diag.Refused) {
		d.Severity = diag.Note
	}
	c.reporter.Report(file, d)
}

func (c *checker) warn(file diag.File, d *diag.Diagnostic) {
	c.report(file, d.WithSeverity(diag.Warning))
}

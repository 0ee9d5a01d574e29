package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A checker is the state that the rules share while they check one workflow.
type checker struct {
	opts   Options
	record *stream.Workflow // nil if the file did not parse
	result *Workflow
	job    *currentJob // nil outside checkRow

	// findingsByJob is keyed by top-level job ID. The key "" has the findings that belong to no job.
	findingsByJob map[string][]*Finding
	// firstFindings has the earliest finding for each key that reportOnce was called with.
	firstFindings map[subjectKey]*Finding
	// subjects names what is at a position, for the diagnostics of other stages, which have no subject.
	subjects map[location]string

	nodesByID       map[string]*Node
	jobsByName      map[string]*Job
	skippedNodes    map[string]bool // the plan nodes that no event runs
	calledFiles     map[string]bool
	secretPositions map[string]map[string]diag.Pos // by file path, then by secret name
	// unknownRunnerJobs are the jobs for which a row has had labels that are unknown.
	unknownRunnerJobs map[*Job]bool
	lastNode          *plan.Node
	hasRunnableRow    bool // some row has labels that the configuration does not skip
}

// A currentJob is the job that the rules are checking.
type currentJob struct {
	topLevelID string
	summary    *Job
	grants     stream.Grants // of the current row, which in CheckJob is the first
}

type location struct {
	path string
	pos  diag.Pos
}

type subjectKey struct{ code, subject string }

func newChecker(opts Options, result *Workflow, record *stream.Workflow) *checker {
	c := &checker{
		opts: opts, record: record, result: result,
		findingsByJob: map[string][]*Finding{}, firstFindings: map[subjectKey]*Finding{}, subjects: map[location]string{},
		nodesByID: map[string]*Node{}, jobsByName: map[string]*Job{}, skippedNodes: map[string]bool{},
		calledFiles: map[string]bool{}, secretPositions: map[string]map[string]diag.Pos{}, unknownRunnerJobs: map[*Job]bool{},
	}
	if record == nil {
		return c
	}
	result.Name = record.Definition.Name
	for _, trigger := range record.Definition.On {
		result.Events = append(result.Events, trigger.Event)
	}
	for _, job := range record.Definition.Jobs {
		node := &Node{ID: job.ID}
		for _, need := range job.Needs {
			node.Needs = append(node.Needs, need.Text)
		}
		if job.Call != nil {
			node.Calls = job.Call.Uses.Text
		}
		result.Graph = append(result.Graph, node)
		c.nodesByID[job.ID] = node
	}
	return c
}

// checkRow applies the rules to one matrix row of a job, or to a call that could not be followed.
func (c *checker) checkRow(n *plan.Node, p *stream.Plan) {
	name := n.Definition.ID
	for ancestor := n; ancestor != nil; ancestor = ancestor.Workflow.Caller {
		if c.skippedNodes[ancestor.Name()] {
			return
		}
		if caller := ancestor.Workflow.Caller; caller != nil {
			name = caller.Definition.ID + "/" + name
			c.calledFiles[ancestor.Workflow.File.Path] = true
		}
	}
	if c.jobsByName[name] == nil {
		c.jobsByName[name] = &Job{Node: name}
		c.result.Jobs = append(c.result.Jobs, c.jobsByName[name])
	}
	c.job = &currentJob{topLevelID: n.Ref().Job, summary: c.jobsByName[name], grants: p.Grants}
	defer func() { c.job = nil }()

	if n.Definition.Call != nil {
		unreadCallRules.CheckJob(c, n)
		return
	}
	if c.lastNode != n {
		c.lastNode = n
		rules.CheckJob(c, n)
		// The policy's diagnostics in the stream do not name their job, and a workflow with errors has none.
		c.addDiagnostics(policy.CheckUnplannedActions(c.opts.Policy, n)...)
	}
	rules.CheckPlan(c, n, p)
}

// report adds d, whose position is in file, as a finding about subject.
func (c *checker) report(file diag.File, subject string, d *diag.Diagnostic) *Finding {
	file.Locate(d.WithSeverity(diag.Warning))
	return c.addFinding(newFinding(d, subject))
}

// reportOnce is report for a finding that each job has, but that the workflow lists only for the first of them.
func (c *checker) reportOnce(file diag.File, subject string, d *diag.Diagnostic) {
	key := subjectKey{d.Code, subject}
	if first := c.firstFindings[key]; first == nil {
		c.firstFindings[key] = c.report(file, subject, d)
	} else if !slices.Contains(c.findingsByJob[c.job.topLevelID], first) {
		c.findingsByJob[c.job.topLevelID] = append(c.findingsByJob[c.job.topLevelID], first)
	}
}

// addDiagnostics adds diagnostics of other stages, which already have their path.
func (c *checker) addDiagnostics(diagnostics ...*diag.Diagnostic) {
	for _, d := range diagnostics {
		c.addFinding(newFinding(d, c.subjects[location{d.Path, diag.Pos{Line: d.Line, Column: d.Column}}]))
	}
}

func newFinding(d *diag.Diagnostic, subject string) Finding {
	f := Finding{Diagnostic: *d, Effect: classifyEffect(d), Subject: subject}
	f.Help = cmp.Or(d.Help, describeCode(d.Code).Help)
	return f
}

// addFinding assigns f to the current job or, outside a job, to the job that contains its position.
func (c *checker) addFinding(f Finding) *Finding {
	f.Workflow = c.result.Path
	switch {
	case c.job != nil:
		f.Job = c.job.topLevelID
	case c.record != nil && f.Path == c.result.Path:
		f.Job = findJobAt(c.record.Definition.Jobs, diag.Pos{Line: f.Line, Column: f.Column})
	default:
		f.Job = ""
	}
	c.findingsByJob[f.Job] = append(c.findingsByJob[f.Job], &f)
	return &f
}

// findJobAt returns the ID of the job that contains pos, or "". A job without an End extends to the next job.
func findJobAt(jobs []*workflow.Job, pos diag.Pos) string {
	index, isStart := slices.BinarySearchFunc(jobs, pos, func(job *workflow.Job, pos diag.Pos) int { return job.Pos.Compare(pos) })
	if isStart {
		return jobs[index].ID
	}
	if index == 0 {
		return ""
	}
	job := jobs[index-1]
	if job.End != (diag.Pos{}) && pos.Compare(job.End) >= 0 {
		return ""
	}
	return job.ID
}

// listFindings returns the findings of each job in source order, and then those of no job.
func (c *checker) listFindings() (findings []*Finding) {
	for _, node := range c.result.Graph {
		findings = append(findings, c.findingsByJob[node.ID]...)
	}
	return append(findings, c.findingsByJob[""]...)
}

func (c *checker) addResult(r *stream.Result) {
	c.result.Runs = append(c.result.Runs, &Run{r.Name, r.Result, r.Reason, r.Message, r.Tolerated, r.Started, r.DurationMS})
	if node := c.nodesByID[r.Job]; node != nil {
		node.Result = node.Result.Merge(r.Conclusion())
	}
}

// finalizeWorkflow returns the workflow with its findings sorted and its statuses set.
func (c *checker) finalizeWorkflow() *Workflow {
	w := c.result
	w.Findings = c.normalizeFindings(c.listFindings())
	w.Status = findWorstEffect(w.Findings)
	for _, node := range w.Graph {
		node.Findings = c.normalizeFindings(c.findingsByJob[node.ID])
		node.Status = findWorstEffect(node.Findings)
	}
	for _, job := range w.Jobs {
		job.Secrets = sortUnique(job.Secrets)
		job.Environments = sortUnique(job.Environments)
	}
	w.Needs.Settings = sortUnique(w.Needs.Settings)
	return w
}

// normalizeFindings returns findings with the worst effect first, without duplicates and completed setup. It never returns nil.
func (c *checker) normalizeFindings(findings []*Finding) []*Finding {
	findings = slices.DeleteFunc(append([]*Finding{}, findings...), func(f *Finding) bool {
		return f.Effect == Setup && slices.Contains(c.opts.CompletedSetup, f.Code)
	})
	slices.SortStableFunc(findings, compareFindings)
	return slices.CompactFunc(findings, func(a, b *Finding) bool { return compareFindings(a, b) == 0 })
}

func compareFindings(a, b *Finding) int {
	return cmp.Or(b.Effect.GetRank()-a.Effect.GetRank(), strings.Compare(a.Path, b.Path), a.Line-b.Line, a.Column-b.Column,
		strings.Compare(a.Code, b.Code), strings.Compare(a.Message, b.Message))
}

func findWorstEffect(findings []*Finding) Status {
	worst := Ready
	for _, f := range findings {
		worst = selectWorse(worst, f.Effect)
	}
	return worst
}

func sortUnique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

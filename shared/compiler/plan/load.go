package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// Load rebuilds the graph of a planned stream. It fails if a record refers to a missing one.
func Load(s *stream.Stream) (*Graph, error) {
	l := loader{
		graph: newGraph(s), workflows: indexByDigest(s.Workflows), events: indexByDigest(s.Events), facts: indexByDigest(s.Facts),
		jobs: indexByDigest(s.Jobs), nodes: map[stream.Digest]*Node{}, topLevelInstances: map[stream.Digest]*WorkflowInstance{},
	}
	for _, lock := range s.Locks {
		if err := l.checkLocks(lock.Locks); err != nil {
			return nil, fmt.Errorf("%s: %w", lock.Uses, err)
		}
	}
	for _, job := range s.Jobs {
		if _, err := l.loadNode(job.Digest); err != nil {
			return nil, fmt.Errorf("job %s of %s: %w", job.Node, job.Workflow, err)
		}
	}
	for _, p := range s.Plans {
		n, err := l.findPlanNode(p.JobRef, p.Definition)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(n.Plans, func(other *stream.Plan) bool { return other.Row.Index == p.Row.Index }) {
			return nil, fmt.Errorf("job %s of %s is planned twice", p.Node, p.Workflow)
		}
		n.Plans = append(n.Plans, p)
	}
	for _, deferred := range s.Deferred {
		n, err := l.findPlanNode(deferred.JobRef, deferred.Definition)
		if err != nil {
			return nil, err
		}
		n.Deferred = deferred
	}
	for _, in := range l.graph.Workflows {
		in.Walk((*Node).inferNeedOutcomes)
	}
	slices.SortStableFunc(l.graph.Workflows, func(a, b *WorkflowInstance) int { return strings.Compare(a.TopLevel.Name(), b.TopLevel.Name()) })
	return l.graph, nil
}

type loader struct {
	graph             *Graph
	workflows         map[stream.Digest]*stream.Workflow
	events            map[stream.Digest]*stream.Event
	facts             map[stream.Digest]*stream.Facts
	jobs              map[stream.Digest]*stream.Job
	nodes             map[stream.Digest]*Node
	topLevelInstances map[stream.Digest]*WorkflowInstance
}

func indexByDigest[R stream.DigestedRecord](records []R) map[stream.Digest]R {
	index := make(map[stream.Digest]R, len(records))
	for _, r := range records {
		index[r.GetDigest()] = r
	}
	return index
}

func newMissingRecordError(kind string, digest stream.Digest) error {
	return fmt.Errorf("%s record %s is not in the stream", kind, digest.Abbreviate())
}

func (l *loader) checkLocks(locks map[string]stream.Digest) error {
	for _, digest := range locks {
		if l.graph.Locks[digest] == nil {
			return newMissingRecordError("lock", digest)
		}
	}
	return nil
}

func (l *loader) findPlanNode(ref stream.JobRef, definition stream.Digest) (*Node, error) {
	n, err := l.loadNode(definition)
	if err == nil && n.Job.JobRef != ref {
		err = fmt.Errorf("expected the job record of %s, got that of %s", ref.Node, n.Job.Node)
	}
	if err != nil {
		return nil, fmt.Errorf("plan for %s of %s: %w", ref.Node, ref.Workflow, err)
	}
	return n, nil
}

func (l *loader) loadNode(digest stream.Digest) (*Node, error) {
	if n := l.nodes[digest]; n != nil {
		return n, nil
	}
	job := l.jobs[digest]
	if job == nil {
		return nil, newMissingRecordError("job", digest)
	}
	in, err := l.loadInstance(job)
	if err := cmp.Or(err, l.checkLocks(job.Locks)); err != nil {
		return nil, err
	}
	n := in.byID[job.ID]
	switch {
	case n == nil || n.Ref() != job.JobRef || job.Source != in.getSourceDigest() || job.Event != in.Event.Digest || job.Facts != in.Facts.Digest:
		return nil, errors.New("the job record does not match its workflow")
	case n.Job != nil:
		return nil, errors.New("duplicate job record")
	}
	n.Job, l.nodes[digest] = job, n
	return n, nil
}

func (l *loader) loadInstance(job *stream.Job) (*WorkflowInstance, error) {
	if job.Caller != nil {
		return l.loadCalledInstance(job)
	}
	w, e, facts := l.workflows[job.Top], l.events[job.Event], l.facts[job.Facts]
	switch {
	case w == nil || w.Definition == nil:
		return nil, newMissingRecordError("workflow", job.Top)
	case e == nil:
		return nil, newMissingRecordError("event", job.Event)
	case facts == nil:
		return nil, newMissingRecordError("facts", job.Facts)
	case l.topLevelInstances[job.Top] == nil:
		l.topLevelInstances[job.Top] = l.graph.addWorkflow(w, e, facts, job.Inputs)
		l.topLevelInstances[job.Top].budget = expr.NewBudget(runBudget)
	}
	return l.topLevelInstances[job.Top], nil
}

func (l *loader) loadCalledInstance(job *stream.Job) (*WorkflowInstance, error) {
	caller, err := l.loadNode(job.Caller.Job)
	if err != nil {
		return nil, err
	}
	for _, in := range caller.Calls {
		if in.Call.Row.Index == job.Caller.Row.Index {
			return in, nil
		}
	}
	lock := caller.FindCalledLock()
	if lock == nil || lock.Workflow == nil {
		return nil, newMissingRecordError("lock", job.Source)
	}
	in := caller.newCalledInstance(lock, job.Caller)
	caller.Calls = append(caller.Calls, in)
	return in, nil
}

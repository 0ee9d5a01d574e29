package pipeline

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// Buildkite's concurrency groups apply to single jobs. An ordered job starts when the number of
// running jobs plus the number queued ahead of it is below its own limit; an eager job counts only
// running jobs. The queue is sorted by the importer's creation time, then by position in the upload.
// Source: buildkite/docs, pages/pipelines/configure/workflows/controlling_concurrency.md.
//
// A workflow's group is built from two mechanisms:
//
//   - Order. A gate is an opening and a closing step with limit 1 around the workflow's jobs, so
//     a newer build waits for the whole run. An older build can still get ahead of an open gate
//     after a late upload, an approval or a retry.
//   - Mutual exclusion. Each job is itself a member of the group, with the lowest limit that lets
//     its own run's parallel jobs proceed. A job with limit 1 never starts while another member
//     is running, whatever the order of the queue.
//
// A deadlock needs a step that waits for one behind it in the queue. Steps follow their
// dependencies, so only a closing step that waits for a stage's upload can do that.
// Every step that such a gate could be waiting for is therefore eager.

const (
	// unlimitedConcurrency is the limit of a step that only blocks other members of its group.
	unlimitedConcurrency = plan.MaxJobs
	// maxGroupNameBytes reserves space for a prefix and a hash within Buildkite's limit of 200.
	maxGroupNameBytes = 160
)

// A gate holds one concurrency group for one workflow instance.
type gate struct {
	instance *plan.WorkflowInstance
	index    int // among the gates of instance, outermost first
	config   *workflow.Concurrency
	opener   *Step
	members  []*Step // the jobs that have no group further inside
	stages   []*Step // the steps that will upload more members
}

// formatGroupName qualifies a group's name with the repository, because Buildkite's groups span an organization.
func formatGroupName(instance *plan.WorkflowInstance, config *workflow.Concurrency) string {
	name := strings.ToLower(instance.Event.Repository + "/" + config.Group)
	if printable := ansi.TruncateUTF8(diag.ToPrintable(name), maxGroupNameBytes); printable != name {
		return "gha:" + printable + "/" + computeShortHash(name)
	}
	return "gha/" + name
}

// formatGateKey returns the key of the step of g that has the given role, such as "enter".
func (b *builder) formatGateKey(g *gate, role string, suffixes ...string) string {
	node := ""
	if caller := g.instance.Caller; caller != nil {
		node = fmt.Sprintf("%s[%d]", caller.Name(), g.instance.Call.Row.Index)
	}
	return formatKey(b.Name, node, append([]string{strings.Repeat("-", g.index+1) + role}, suffixes...)...)
}

func (b *builder) openGate(g *gate, outer scope) {
	caller := g.instance.Caller
	g.opener = &Step{
		Kind: GateStep, Key: b.formatGateKey(g, "enter"), Label: "Enter " + g.config.Group,
		DependsOn: mergeDependencies(collectDependencies(caller), outer.dependencies), Node: caller, Limit: 1,
	}
	b.joinGroup(g.opener, g.instance, g.config, outer, b.formatGateKey(g, "supersede"))
	g.opener.Closer = &Step{
		Kind: GateStep, Key: b.formatGateKey(g, "leave"), Label: "Leave " + g.config.Group,
		Node: caller, Group: g.opener.Group, Limit: 1,
	}
	b.Steps = append(b.Steps, g.opener)
	b.gates = append(b.gates, g)
}

// closeGate appends the closing step of g, which waits for innerSteps.
func (b *builder) closeGate(g *gate, innerSteps []*Step) {
	g.stages = b.stages.findStageSteps(g.instance)
	awaited := slices.DeleteFunc(slices.Clone(innerSteps), func(step *Step) bool { return step.Kind != JobStep && step.Kind != GateStep })
	closer := g.opener.Closer
	// If a failed dependency blocks the opener, the closer is blocked too, so that a retry restores both.
	closer.DependsOn = []Dependency{{g.opener.Key, len(g.opener.DependsOn) == 0}}
	for _, step := range slices.Concat(awaited, g.stages) {
		closer.DependsOn = append(closer.DependsOn, Dependency{step.Key, true})
		switch {
		case step.Kind == JobStep && step.Group == "":
			step.Group = g.opener.Group
			g.members = append(g.members, step)
		case step.Kind != GateStep:
			b.addHoldStep(g, step)
		}
	}
	b.Steps = append(b.Steps, closer)
}

// addHoldStep keeps g closed until awaited, which cannot be a member of the group, has finished.
// The closing step is not enough: Buildkite drops it as soon as one of its dependencies is cancelled.
func (b *builder) addHoldStep(g *gate, awaited *Step) {
	b.Steps = append(b.Steps, &Step{
		Kind: HoldStep, Key: b.formatGateKey(g, "hold", strings.Split(awaited.Key, ":")[2:]...), Label: "Hold the group for " + awaited.Label,
		DependsOn: []Dependency{{awaited.Key, true}}, Group: g.opener.Group, Limit: unlimitedConcurrency,
	})
}

// joinGroup puts step in the group of config, and adds the step that implements cancel-in-progress.
func (b *builder) joinGroup(step *Step, instance *plan.WorkflowInstance, config *workflow.Concurrency, outer scope, supersedeKey string) {
	step.Group = formatGroupName(instance, config)
	step.EnclosingGroups = append(slices.Clip(outer.groups), step.Group)
	if slices.Contains(outer.groups, step.Group) {
		b.err = fmt.Errorf("deadlock: the workflow around %q already holds the concurrency group %q", step.Label, config.Group)
	}
	if config.CancelInProgress {
		b.Steps = append(b.Steps, &Step{
			Kind: SupersedeStep, Key: supersedeKey, Label: "Supersede " + config.Group,
			DependsOn: step.DependsOn, Node: step.Node, Group: step.Group, EnclosingGroups: outer.groups,
		})
	}
}

// assignMemberLimits sets the limit of each gate's members.
func (b *builder) assignMemberLimits() {
	if len(b.gates) == 0 {
		return
	}
	order := newStepOrder(b.Steps)
	for _, g := range b.gates {
		for _, member := range g.members {
			member.Limit = g.computeLimit(member, order)
		}
	}
}

// computeLimit returns the number of members that may be running when member starts, plus one.
func (g *gate) computeLimit(member *Step, order stepOrder) int {
	// A deployment gives up parallelism for exclusion, unless the workflow declares its runs disposable.
	if deployment := member.Plan.Deployment; deployment != nil && (deployment.NeedsApproval() || !g.config.CancelInProgress) {
		return 1
	}
	if order.countParallel(member, g.stages) > 0 {
		return unlimitedConcurrency // the number of jobs that they will upload is unknown
	}
	return order.countParallel(member, g.members) + 1
}

// markEagerSteps exempts steps from the queue's order wherever that order could contradict their dependencies.
func (b *builder) markEagerSteps() {
	spanningClosers := map[*Step]bool{}
	for _, g := range b.gates {
		if b.stages.spansUploads(g.instance) {
			spanningClosers[g.opener.Closer] = true
			for _, member := range g.members {
				member.IsEager = true
			}
		}
	}
	// A stage that is shared with jobs outside a gate can wait for steps that follow the gate.
	followsSpanningCloser := false
	for _, step := range b.Steps {
		isUploadedByStage := b.stages.uploadDepth[step.Node] > 0
		if followsSpanningCloser || isUploadedByStage && (step.Kind == JobStep || b.hasEarlierSpanningGate(step)) {
			step.IsEager = true
		}
		followsSpanningCloser = followsSpanningCloser || spanningClosers[step]
	}
}

// hasEarlierSpanningGate reports whether a gate from an earlier upload than step's waits for a stage.
func (b *builder) hasEarlierSpanningGate(step *Step) bool {
	return slices.ContainsFunc(b.gates, func(g *gate) bool {
		return b.stages.uploadDepth[g.instance.Caller] < b.stages.uploadDepth[step.Node] && b.stages.spansUploads(g.instance)
	})
}

// A stepOrder is the transitive closure of the dependencies between steps.
type stepOrder map[string]orderedStep

type orderedStep struct {
	index     int
	ancestors *big.Int // a set of indexes
}

// newStepOrder indexes steps, which must follow their dependencies.
func newStepOrder(steps []*Step) stepOrder {
	order := make(stepOrder, len(steps))
	for index, step := range steps {
		ancestors := new(big.Int)
		for _, dependency := range step.DependsOn {
			if parent, ok := order[dependency.Step]; ok {
				ancestors.Or(ancestors, parent.ancestors).SetBit(ancestors, parent.index, 1)
			}
		}
		order[step.Key] = orderedStep{index, ancestors}
	}
	return order
}

// countParallel returns how many of others neither precede nor follow step.
func (order stepOrder) countParallel(step *Step, others []*Step) (count int) {
	a := order[step.Key]
	for _, other := range others {
		if b := order[other.Key]; other != step && a.ancestors.Bit(b.index) == 0 && b.ancestors.Bit(a.index) == 0 {
			count++
		}
	}
	return count
}

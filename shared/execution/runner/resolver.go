package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// An actionResolver maps a job's `uses` steps to verified directories, and keeps
// what lasts between an action's phases. Background steps use it concurrently.
type actionResolver struct {
	findPlannedLock    func(stream.Digest) *stream.Lock
	plannedLocks       []*stream.Lock // every lock that the job was admitted with
	hasUnlockedActions bool
	sources            *source.Job
	policy             config.Policy
	workspace          string
	// rootRepositoryDir is where the job checks out the `$/` actions
	// if needsRootRepository is true, which it is without a snapshot.
	rootRepositoryDir   string
	needsRootRepository bool
	// prePhaseCache is used only during the pre phase, when no background step runs.
	prePhaseCache map[*stream.Lock]bool

	mu           sync.Mutex
	runtimeLocks map[stream.Digest]*stream.Lock // of unlocked actions, read from the workspace
	invocations  map[string]*invocation         // by step key
	postSteps    []postStep
}

// An invocation is one use of an action, across its phases.
type invocation struct {
	lock *stream.Lock
	dir  string

	// These are guarded by actionResolver.mu.
	savedState  []envvar.Var
	hasPostStep bool
}

// A postStep is a post phase that runs at the end of the job.
type postStep struct {
	frame      *frame
	definition *workflow.Step
	condition  *workflow.Template
}

// newActionResolver downloads the job's remote actions, as GitHub does before the first step.
func newActionResolver(ctx context.Context, task Task, options *Options, dirs executor.Dirs) (*actionResolver, error) {
	instance := task.Node.Workflow
	locks := lockset.CollectTransitive(task.Node.Job.Locks, instance.FindLock)
	if err := options.Sources.PrefetchActions(ctx, locks); err != nil {
		return nil, classifySourceError(err)
	}
	if runsActionCode(task.Node) {
		if err := writePreloadScript(dirs); err != nil {
			return nil, stream.NewFailure(stream.ReasonOutage, "%w", err)
		}
	}
	snapshot := options.Snapshots[instance.TopLevel.Root]
	rootRepositoryDir := filepath.Join(dirs.Root, "repository")
	return &actionResolver{
		findPlannedLock: instance.FindLock, plannedLocks: locks, hasUnlockedActions: len(task.Plan.Unlocked) > 0,
		sources: options.Sources.NewJob(source.JobDirs{Snapshot: snapshot, RootDir: rootRepositoryDir, Workspace: dirs.Workspace, ActionsDir: dirs.Actions}),
		policy:  options.Policy, workspace: dirs.Workspace,
		rootRepositoryDir: rootRepositoryDir, needsRootRepository: snapshot == nil && slices.ContainsFunc(locks, isRootRepositoryAction),
		prePhaseCache: map[*stream.Lock]bool{}, runtimeLocks: map[stream.Digest]*stream.Lock{}, invocations: map[string]*invocation{},
	}, nil
}

func isRootRepositoryAction(lock *stream.Lock) bool {
	return lock.Type == stream.LockAction && !lock.Workspace && lock.Repository == ""
}

// mayRunJavaScript reports whether the job has a JavaScript action, or an unlocked action that could be one.
func (r *actionResolver) mayRunJavaScript() bool {
	return r.hasUnlockedActions || slices.ContainsFunc(r.plannedLocks, func(lock *stream.Lock) bool {
		return lock.Action != nil && strings.HasPrefix(lock.Action.Using.Text, "node")
	})
}

// findLock returns the lock that digests gives for the `uses` of definition, or nil.
func (r *actionResolver) findLock(digests map[string]stream.Digest, definition *workflow.Step) *stream.Lock {
	if definition.Uses == nil {
		return nil
	}
	digest := digests[definition.Uses.Text]
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.findPlannedLock(digest), r.runtimeLocks[digest])
}

// hasPrePhase reports whether the action of lock, or one that it uses, has a pre phase.
// A workspace action has none, because it is not checked out when pre phases run.
func (r *actionResolver) hasPrePhase(lock *stream.Lock) bool {
	if lock == nil || lock.Action == nil || lock.Workspace {
		return false
	}
	if _, isCached := r.prePhaseCache[lock]; !isCached {
		r.prePhaseCache[lock] = lock.Action.Pre != "" || slices.ContainsFunc(lock.Action.Steps, func(definition *workflow.Step) bool {
			return r.hasPrePhase(r.findLock(lock.Locks, definition))
		})
	}
	return r.prePhaseCache[lock]
}

// resolveInvocation returns the invocation of the step definition of f. The first call verifies the action's files.
func (r *actionResolver) resolveInvocation(ctx context.Context, f *frame, definition *workflow.Step) (*invocation, error) {
	key := f.keyPrefix + definition.ID
	r.mu.Lock()
	existing := r.invocations[key]
	r.mu.Unlock()
	if existing != nil {
		return existing, nil
	}
	actionLock := r.findLock(f.locks, definition)
	if actionLock == nil {
		return nil, stream.NewFailure(stream.ReasonRefused, "%s is not locked", definition.Uses.Text)
	}
	created, err := r.prepareAction(ctx, actionLock)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.invocations[key] = created
	return created, nil
}

func (r *actionResolver) prepareAction(ctx context.Context, actionLock *stream.Lock) (_ *invocation, err error) {
	if actionLock.Type == stream.LockUnlocked {
		actionLock, err = r.lockAtRuntime(ctx, actionLock)
		if err != nil {
			return nil, err
		}
	}
	if actionLock.Action == nil { // an image, or the native checkout
		return &invocation{lock: actionLock}, nil
	}
	dir, err := r.sources.PrepareAction(ctx, actionLock)
	if err != nil {
		return nil, classifySourceError(err)
	}
	return &invocation{lock: actionLock, dir: dir}, nil
}

// lockAtRuntime reads an action that an earlier step created in the workspace, and applies the policy to it.
func (r *actionResolver) lockAtRuntime(ctx context.Context, unlocked *stream.Lock) (*stream.Lock, error) {
	actionLock, transitiveLocks, err := lock.ResolveAtRuntime(ctx, r.workspace, unlocked, r.plannedLocks)
	if err != nil {
		return nil, err
	}
	if err := policy.CheckRuntimeLocks(r.policy, transitiveLocks); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, transitiveLock := range transitiveLocks {
		r.runtimeLocks[transitiveLock.Digest] = transitiveLock
	}
	return actionLock, nil
}

// classifySourceError makes err an outage or a refusal. A result has one message, so it appends the hint to that.
func classifySourceError(err error) error {
	reason := stream.ReasonRefused
	if source.IsOutage(err) {
		reason = stream.ReasonOutage
	}
	if sourceErr, ok := errors.AsType[*source.Error](err); ok && sourceErr.Hint() != "" {
		err = fmt.Errorf("%w: %s", err, sourceErr.Hint())
	}
	return stream.AsJobError(err, reason)
}

// registerPostStep schedules post, unless an earlier phase of action has done so.
func (r *actionResolver) registerPostStep(action *invocation, post postStep) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !action.hasPostStep {
		action.hasPostStep = true
		r.postSteps = append(r.postSteps, post)
	}
}

// saveState keeps vars for the later phases of action.
func (r *actionResolver) saveState(action *invocation, vars []envvar.Var) {
	r.mu.Lock()
	defer r.mu.Unlock()
	action.savedState = append(action.savedState, vars...)
}

// getStateEnv returns the STATE_ variables that the earlier phases of action saved.
func (r *actionResolver) getStateEnv(action *invocation) (env []envvar.Var) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range action.savedState {
		env = append(env, envvar.Var{Name: "STATE_" + v.Name, Value: v.Value})
	}
	return env
}

// exportState returns [Checkpoint.ActionState] and [Checkpoint.PostSteps].
func (r *actionResolver) exportState() (actionState map[string]map[string]string, postStepKeys []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	actionState = map[string]map[string]string{}
	for key, action := range r.invocations {
		if len(action.savedState) > 0 {
			actionState[key] = toStringMap(setVars(expr.NewExactObject(), action.savedState))
		}
	}
	for _, post := range r.postSteps {
		postStepKeys = append(postStepKeys, post.frame.keyPrefix+post.definition.ID)
	}
	return actionState, postStepKeys
}

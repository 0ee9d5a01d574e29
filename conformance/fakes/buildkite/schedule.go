package buildkite

import (
	"cmp"
	"slices"
	"time"
)

// scheduleJobs advances the state of every job, assigns jobs to agents, and wakes [Server.waitUntil].
func (s *Server) scheduleJobs() {
	var live []*job
	for _, b := range s.builds {
		if !b.isFinished {
			b.resolveDependencies()
			live = append(live, b.listUnfinishedJobs()...)
		}
	}
	// Buildkite Docs, "Controlling concurrency": by scheduled_at, which a retry keeps, then by position.
	slices.SortStableFunc(live, func(a, b *job) int {
		return cmp.Or(a.step.scheduledAt-b.step.scheduledAt, a.step.sequence-b.step.sequence)
	})
	releaseLimited(live)
	for _, a := range s.agents {
		if !a.isListening || a.isDisconnected || a.job != nil {
			continue
		}
		if i := slices.IndexFunc(live, func(j *job) bool { return j.State == Scheduled && a.matchesTags(j.step.requiredTags()) }); i >= 0 {
			a.job, live[i].agent, live[i].State = live[i], a, Assigned
		}
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

func (b *Build) listUnfinishedJobs() []*job {
	return slices.DeleteFunc(slices.Clone(b.jobs), func(j *job) bool { return j.State.IsDone() })
}

func (b *Build) resolveDependencies() {
	for _, j := range b.jobs {
		j.isBehindBlock = false
	}
	for moved := true; moved; {
		moved = false
		b.root.walkSteps(func(st *step) {
			if st.kind == group {
				return
			}
			j := st.latestJob()
			before := *j
			if j.State == Waiting {
				j.tryToStart()
			}
			moved = moved || j.State != before.State || j.isBehindBlock != before.isBehindBlock
		})
	}
	// If no job remains that could upload a missing key, the waiting jobs can never start.
	left := b.listUnfinishedJobs()
	if b.isFinished = !slices.ContainsFunc(left, func(j *job) bool { return j.State != Waiting }); b.isFinished {
		for _, j := range left {
			j.State, j.hasUnmetDependency = WaitingFailed, true
		}
	}
}

func (b *Build) isFailing() bool {
	return slices.ContainsFunc(b.jobs, func(j *job) bool { return j.isHardFailed() && !j.isRetried() })
}

// A dependencyStatus is the state of a job's dependency. The maximum over all dependencies applies.
type dependencyStatus int

const (
	dependenciesMet dependencyStatus = iota
	waitForJob
	waitForUnblock
	dependencyFailed
)

func (j *job) tryToStart() {
	st := j.step
	status := st.evaluateDependencies(st)
	if st.parent.kind == group {
		status = max(status, st.evaluateDependencies(st.parent))
	}
	switch {
	case status == dependencyFailed:
		j.State = WaitingFailed
	case status != dependenciesMet:
		j.isBehindBlock = status == waitForUnblock
	case st.kind == Wait:
		j.State, j.Finished = Passed, time.Now()
	case st.kind != Command:
		j.State = Blocked
	case st.ConcurrencyGroup != "":
		j.State = Limited
	default:
		j.State = Scheduled
	}
}

// evaluateDependencies evaluates the dependencies of owner, which is st or its group.
func (st *step) evaluateDependencies(owner *step) (v dependencyStatus) {
	allowAll := owner.AllowDependencyFailure || owner.ContinueOnFailure
	if owner.DependsOn == nil {
		for _, other := range owner.listImplicitDependencies() {
			v = max(v, st.evaluateDependency(other, allowAll))
		}
	}
	for _, d := range owner.DependsOn {
		if other := st.build.steps[d.Step]; other == nil {
			v = max(v, waitForJob)
		} else {
			v = max(v, st.evaluateDependency(other, allowAll || d.AllowFailure))
		}
	}
	return v
}

// listImplicitDependencies returns the last wait or block step before st and, if
// st is one itself, the steps since then.
func (st *step) listImplicitDependencies() []*step {
	barrier := func(st *step) bool { return (st.kind == Wait || st.kind == Block) && !st.isOmitted() }
	before := st.parent.members[:slices.Index(st.parent.members, st)]
	last := len(before) - 1
	for last >= 0 && !barrier(before[last]) {
		last--
	}
	if barrier(st) {
		return before[max(last, 0):]
	}
	return before[max(last, 0) : last+1]
}

// evaluateDependency evaluates one dependency of st: the other step, its members and all
// that they upload, except for the upload that st itself came from.
func (st *step) evaluateDependency(other *step, allowFailure bool) (v dependencyStatus) {
	if other.kind != group {
		v = other.latestJob().getDependencyStatus(allowFailure)
	}
	for _, member := range other.members {
		if member.uploader == other.uploader { // later members count through their uploader
			v = max(v, st.evaluateDependency(member, allowFailure))
		}
	}
	for ancestor := st.uploader; ancestor != nil; ancestor = ancestor.uploader {
		if ancestor == other {
			return v
		}
	}
	for _, uploaded := range other.uploads {
		v = max(v, st.evaluateDependency(uploaded, allowFailure && !st.build.opts.AllowFailureStopsAtUploads))
	}
	return v
}

func (j *job) getDependencyStatus(allowFailure bool) dependencyStatus {
	switch {
	case j.State == Blocked || j.State == Waiting && j.isBehindBlock:
		return waitForUnblock
	case !j.State.IsDone():
		return waitForJob
	case j.State == Canceled, !allowFailure && (j.isHardFailed() || j.State == WaitingFailed):
		return dependencyFailed
	}
	return dependenciesMet
}

// releaseLimited schedules the jobs that are within the limit of their concurrency
// groups. jobs are the unfinished jobs of all builds, in queue order.
func releaseLimited(jobs []*job) {
	holding, ahead := map[string]int{}, map[string]int{}
	var queued []*job
	for _, j := range jobs {
		switch name := j.step.ConcurrencyGroup; {
		case name == "" || j.isBehindBlock:
		case j.State == Waiting || j.State == Limited:
			queued = append(queued, j)
		default:
			holding[name]++
		}
	}
	for _, j := range queued {
		name := j.step.ConcurrencyGroup
		taken := holding[name]
		if j.step.ConcurrencyMethod != "eager" {
			taken += ahead[name]
		}
		if j.State == Limited && taken < j.step.Concurrency {
			j.State = Scheduled
			holding[name]++
		} else {
			ahead[name]++
		}
	}
}

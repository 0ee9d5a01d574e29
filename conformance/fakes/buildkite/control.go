package buildkite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// readLocked returns the result of f, which it calls with the lock held.
func readLocked[T any](b *Build, f func() T) T {
	b.server.mu.Lock()
	defer b.server.mu.Unlock()
	return f()
}

// State returns the build's state now.
func (b *Build) State() State { return readLocked(b, b.computeState) }

// Wait returns the build's state once it has finished or is
// blocked. If ctx is done first, the error lists the state of each job.
func (b *Build) Wait(ctx context.Context) (state State, err error) {
	err = b.server.waitUntil(ctx, func() bool {
		state = b.computeState()
		return state.IsDone() || state == Blocked
	})
	if err != nil {
		err = fmt.Errorf("waiting for %v\n%w", b, err)
	}
	return state, err
}

// WaitFor returns the latest job of a step once ready is true of it. The step need not exist yet.
func (b *Build) WaitFor(ctx context.Context, step string, ready func(Job) bool) (found Job, err error) {
	err = b.server.waitUntil(ctx, func() bool {
		j, err := b.findJob(step)
		if err == nil {
			found = j.takeSnapshot()
		}
		return err == nil && ready(found)
	})
	if err != nil {
		err = fmt.Errorf("waiting for %q in %v\n%w", step, b, err)
	}
	return found, err
}

// HasState is a condition for [Build.WaitFor]: the job is in one of the states.
func HasState(states ...State) func(Job) bool {
	return func(j Job) bool { return slices.Contains(states, j.State) }
}

// HasLogged is a condition for [Build.WaitFor]: the job's log has the text.
func HasLogged(text string) func(Job) bool {
	return func(j Job) bool { return strings.Contains(j.Log, text) }
}

// findJob returns the latest job of the step with a key, id or label, or the job with an id.
func (b *Build) findJob(name string) (*job, error) {
	if st := b.steps[name]; st != nil && st.kind != group {
		return st.latestJob(), nil
	}
	for _, j := range slices.Backward(b.jobs) {
		if j.ID == name || j.step.Label == name {
			return j, nil
		}
	}
	return nil, newNotFoundError("build %d has no step %q", b.Number, name)
}

// Job returns the latest job of the step with a key or label. If there is none, its State is "".
func (b *Build) Job(step string) Job {
	return readLocked(b, func() Job {
		if j, err := b.findJob(step); err == nil {
			return j.takeSnapshot()
		}
		return Job{}
	})
}

// Jobs returns every job, retried ones included, in the order that Buildkite shows them.
func (b *Build) Jobs() []Job {
	return readLocked(b, func() (jobs []Job) {
		b.root.walkSteps(func(st *step) {
			for _, j := range st.jobs {
				jobs = append(jobs, j.takeSnapshot())
			}
		})
		return jobs
	})
}

// String lists the jobs and their states.
func (b *Build) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "build %d, %s", b.Number, b.State())
	for _, j := range b.Jobs() {
		fmt.Fprintf(&text, "\n  %-14s %s", j.State, cmp.Or(j.Key, j.Label, string(j.Kind)))
		if j.State == Scheduled {
			fmt.Fprintf(&text, " (queue %s)", j.Queue)
		}
	}
	return text.String()
}

// Uploads returns the pipelines that jobs have added.
func (b *Build) Uploads() []Upload {
	return readLocked(b, func() []Upload { return slices.Clone(b.uploads) })
}

// MetaData returns the build's meta-data.
func (b *Build) MetaData() map[string]string {
	return readLocked(b, func() map[string]string { return maps.Clone(b.metaData) })
}

// Annotations returns the annotations, oldest first.
func (b *Build) Annotations() []Annotation {
	return readLocked(b, func() []Annotation { return slices.Clone(b.annotations) })
}

// Requests returns the requests that were made with the tokens of the build's jobs.
func (b *Build) Requests() []Request { return b.server.listRequests(b.ID) }

// Cancel cancels the build.
func (b *Build) Cancel() error { return b.server.mutateState(b.cancel) }

func (b *Build) withJob(step string, f func(*job) error) error {
	return b.server.mutateState(func() error {
		j, err := b.findJob(step)
		if err != nil {
			return err
		}
		return f(j)
	})
}

// CancelJob cancels the latest job of a step.
func (b *Build) CancelJob(step string) error {
	return b.withJob(step, func(j *job) error { j.cancel(); return nil })
}

// Retry retries a step manually. The steps that its failure blocked return to waiting.
func (b *Build) Retry(step string) error { return b.withJob(step, (*job).retryManually) }

// A User is a person who unblocks a step.
type User struct {
	Name, Email string
	Teams       []string
}

// Unblock opens a block step.
func (b *Build) Unblock(step string, user User) error {
	return b.withJob(step, func(j *job) error {
		allowed := j.step.AllowedTeams
		if j.State != Blocked {
			return newUnprocessableError("The job is %s, not blocked", j.State)
		}
		if len(allowed) > 0 && !slices.ContainsFunc(user.Teams, func(team string) bool { return slices.Contains(allowed, team) }) {
			return newStatusError(http.StatusForbidden, "Only members of %s may unblock this step", strings.Join(allowed, ", "))
		}
		j.State, b.unblocker = Unblocked, &user
		return nil
	})
}

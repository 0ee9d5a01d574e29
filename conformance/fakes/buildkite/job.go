package buildkite

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// State is the state of a job or a build, by Buildkite's name for it.
type State string

// The states of a job. A build is Running, Failing, Canceling, Blocked, Passed, Failed or Canceled.
const (
	Waiting   State = "waiting" // for its dependencies
	Limited   State = "limited" // by its concurrency group
	Scheduled State = "scheduled"
	Assigned  State = "assigned"
	Accepted  State = "accepted"
	Running   State = "running"
	Canceling State = "canceling"
	Blocked   State = "blocked"
	Failing   State = "failing"

	Passed        State = "passed"
	Failed        State = "failed"
	Canceled      State = "canceled"
	Unblocked     State = "unblocked"
	Broken        State = "broken"         // omitted by `skip` or `if`
	WaitingFailed State = "waiting_failed" // not run, because of a dependency
)

// IsDone reports whether nothing more will happen without a retry.
func (s State) IsDone() bool {
	return slices.Contains([]State{Passed, Failed, Canceled, Unblocked, Broken, WaitingFailed}, s)
}

// A Job is one attempt at a step, as a snapshot.
type Job struct {
	ID         string
	Kind       Kind
	Key, Label string
	Group      string // the label of its group
	Queue      string

	State      State
	ExitStatus int // -1 if the agent was lost
	SoftFailed bool
	Attempt    int  // from 0
	Retried    bool // a later attempt has replaced it

	Agent             *Agent // nil if it never had one
	Token             string // BUILDKITE_AGENT_ACCESS_TOKEN, which works while the job runs
	Env               map[string]string
	Started, Finished time.Time
	Log               string // with the terminal's CRLF turned back into LF
}

type job struct {
	ID                string
	State             State
	ExitStatus        int
	Env               map[string]string
	Started, Finished time.Time

	step               *step
	agent              *Agent
	token              string
	log                []byte
	isBehindBlock      bool // it waits for a block step, and so is not queued in its concurrency group
	hasUnmetDependency bool // it depends on something that will never exist
	artifacts          int
	variableCalls      rateLimiter
}

func (j *job) build() *Build     { return j.step.build }
func (j *job) attemptIndex() int { return slices.Index(j.step.jobs, j) }
func (j *job) isRetried() bool   { return j.step.latestJob() != j }

func (j *job) isOnAgent() bool {
	return j.State == Accepted || j.State == Running || j.State == Canceling
}

func (j *job) takeSnapshot() Job {
	st := j.step
	return Job{
		ID: j.ID, Kind: st.kind, Key: st.Key, Label: st.Label, Group: st.parent.Label, Queue: st.requiredTags()["queue"],
		State: j.State, ExitStatus: j.ExitStatus, SoftFailed: j.isSoftFailed(), Attempt: j.attemptIndex(), Retried: j.isRetried(),
		Agent: j.agent, Token: j.token, Env: j.Env, Started: j.Started, Finished: j.Finished,
		Log: strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n").Replace(string(j.log)),
	}
}

func (st *step) newJob() {
	j := &job{ID: uuid.New().String(), State: Waiting, step: st}
	if st.isOmitted() || st.parent.isOmitted() {
		j.State = Broken
	}
	b := st.build
	st.jobs, b.jobs, b.server.jobs[j.ID] = append(st.jobs, j), append(b.jobs, j), j
	b.isFinished = false
}

func (j *job) isSoftFailed() bool {
	return (j.State == Failed || j.State == Canceled) && slices.ContainsFunc(j.step.SoftFail, func(s softFail) bool {
		return s.ExitStatus == "*" || j.State != Canceled && string(s.ExitStatus) == strconv.Itoa(j.ExitStatus)
	})
}

func (j *job) isHardFailed() bool {
	return j.hasUnmetDependency || (j.State == Failed || j.State == Canceled) && !j.isSoftFailed()
}

func (j *job) finish(status int) {
	if j.agent.job == j {
		j.agent.job = nil
	}
	if !j.isOnAgent() {
		return
	}
	j.ExitStatus, j.Finished = status, time.Now()
	switch {
	case j.State == Canceling:
		j.State = Canceled
		return
	case status == 0:
		j.State = Passed
		return
	default:
		j.State = Failed
	}
	st, b := j.step, j.build()
	i := slices.IndexFunc(st.Retry.Automatic, func(r retryRule) bool { return r.matches(status) })
	if i >= 0 && st.retries[i] < st.Retry.Automatic[i].Limit && !b.canceled && len(b.jobs) < b.server.config.Quotas.JobsPerBuild {
		st.retries[i]++
		st.newJob()
	}
}

// cancel stops a job that has not finished. A job on an agent becomes Canceling.
func (j *job) cancel() {
	switch {
	case j.State.IsDone():
	case j.isOnAgent():
		j.State = Canceling
	default:
		if j.State == Assigned {
			j.agent.job = nil
		}
		j.State, j.Finished = Canceled, time.Now()
	}
}

func (j *job) retryManually() error {
	manual, b := j.step.Retry.Manual, j.build()
	switch {
	case b.canceled:
		return newBadRequestError("Jobs from canceled builds cannot be retried")
	case manual.Allowed == "false":
		return newBadRequestError("%s", cmp.Or(manual.Reason, "This job cannot be retried"))
	case j.step.kind != Command || j.isRetried() || !j.isHardFailed() && !j.isSoftFailed() && (j.State != Passed || !manual.PermitOnPassed):
		return newBadRequestError("Only failed, timed out or canceled jobs can be retried, and only once")
	case len(b.jobs) >= b.server.config.Quotas.JobsPerBuild:
		return newBadRequestError("The build has reached its limit of jobs")
	}
	j.step.newJob()
	for _, other := range b.jobs {
		if other.State == WaitingFailed && !other.isRetried() {
			other.State, other.hasUnmetDependency = Waiting, false
		}
	}
	return nil
}

// buildEnvironment returns the variables that Buildkite gives a job as an agent accepts it.
func (j *job) buildEnvironment() map[string]string {
	st, b := j.step, j.build()
	env := map[string]string{}
	addAll(env, st.upload.Env)
	addAll(env, st.Env)
	addAll(env, b.buildEnvironment())
	addAll(env, map[string]string{
		"BUILDKITE_JOB_ID": j.ID, "BUILDKITE_STEP_ID": st.id, "BUILDKITE_LABEL": st.Label,
		"BUILDKITE_COMMAND":     strings.Join(st.Command, "\n"),
		"BUILDKITE_RETRY_COUNT": strconv.Itoa(j.attemptIndex()), "BUILDKITE_COMPUTE_TYPE": j.agent.computeType(),
		"BUILDKITE_AGENT_ID": j.agent.id, "BUILDKITE_AGENT_NAME": j.agent.Name, "BUILDKITE_TIMEOUT": "false",
	})
	for name, value := range map[string]string{
		"BUILDKITE_STEP_KEY": st.Key, "BUILDKITE_PLUGINS": string(st.Plugins),
		"BUILDKITE_GROUP_ID": st.parent.id, "BUILDKITE_GROUP_KEY": st.parent.Key, "BUILDKITE_GROUP_LABEL": st.parent.Label,
	} {
		if value != "" {
			env[name] = value
		}
	}
	for key, value := range j.agent.tags {
		env["BUILDKITE_AGENT_META_DATA_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))] = value
	}
	if u := b.unblocker; u != nil {
		env["BUILDKITE_UNBLOCKER"], env["BUILDKITE_UNBLOCKER_EMAIL"] = u.Name, u.Email
		env["BUILDKITE_UNBLOCKER_ID"], env["BUILDKITE_UNBLOCKER_TEAMS"] = computeStableID("user", u.Name), strings.Join(u.Teams, ":")
	}
	addAll(env, b.opts.Env)
	return env
}

func (a *Agent) computeType() string {
	if a.hosted {
		return "hosted"
	}
	return "self-hosted"
}

// computeStableID returns the same UUID for the same kind and name on every server.
func computeStableID(kind, name string) string {
	sum := sha256.Sum256([]byte(kind + "/" + name))
	return uuid.UUID(sum[:16]).String()
}

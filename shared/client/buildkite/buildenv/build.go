// Package buildenv describes the Buildkite build that the process is in: its variables and its checkout.
//
// [FromEnv] reads the variables. Hooks and a build's creator can set them,
// so they never grant a credential.
package buildenv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/lang/workflow"
)

// InputPrefix is the prefix of the variables that hold the inputs of workflow_dispatch.
const InputPrefix = "GHA_INPUT_"

// The variables that select the workflow of a dispatch and the cron expression of a schedule.
const (
	WorkflowVariable = "GHA_WORKFLOW"
	ScheduleVariable = "GHA_SCHEDULE"
)

// A Build is the variables of one build.
type Build struct {
	ID, Number string
	Attempt    int // of this job, from 1
	Source     string
	Creator    string // a display name, possibly blank
	Triggered  bool   // by another build

	Repository, DefaultBranch string
	Checkout                  string
	Commit, Branch, Tag       string
	// IsSymbolicCommit is true if the build was created for HEAD or another name, and not for a commit hash.
	IsSymbolicCommit bool

	Event, Activity string // GitHub's, where Buildkite gives them
	WebhookEvent    string // the webhook's event, which GITHUB_EVENT_NAME does not override
	PullRequest     PullRequest
	MergeQueue      struct{ BaseBranch, BaseCommit string }
	Selected        Selection

	Workflow string            // the path or base name of the workflow that a dispatch starts
	Schedule string            // the cron expression of a scheduled build
	Inputs   map[string]string // by [InputKey]
}

// A PullRequest is the open pull request of the build's branch. Its Number is 0 if there is none.
type PullRequest struct {
	Number                 int
	BaseBranch, Repository string
	Draft                  bool
	Labels                 []string
	// MergedByAgent is true if the agent has checked out the merge commit, which is a pipeline setting.
	MergedByAgent bool
}

// A Selection is the workflow that a GitHub Actions pipeline trigger created the build for.
type Selection struct{ Repository, Path, Ref, Commit string }

// FromEnv returns the build that this process is part of, or nil.
func FromEnv() (*Build, error) {
	getVariable := func(name string) string { return os.Getenv("BUILDKITE_" + name) }
	if getVariable("JOB_ID") == "" {
		return nil, nil
	}
	getNumber := func(name string) int {
		n, _ := strconv.ParseUint(getVariable(name), 10, 31) // Buildkite writes "false" for none
		return int(n)
	}
	b := &Build{
		ID: getVariable("BUILD_ID"), Number: getVariable("BUILD_NUMBER"), Attempt: getNumber("RETRY_COUNT") + 1,
		Source: getVariable("SOURCE"), Creator: cmp.Or(getVariable("BUILD_CREATOR"), getVariable("BUILD_AUTHOR")),
		Triggered:  getVariable("SOURCE") == "trigger_job" || getVariable("TRIGGERED_FROM_BUILD_ID") != "",
		Repository: getVariable("REPO"), DefaultBranch: getVariable("PIPELINE_DEFAULT_BRANCH"), Checkout: getVariable("BUILD_CHECKOUT_PATH"),
		Commit: getVariable("COMMIT"), Branch: getVariable("BRANCH"), Tag: getVariable("TAG"),
		Event: cmp.Or(os.Getenv("GITHUB_EVENT_NAME"), getVariable("GITHUB_EVENT")), WebhookEvent: getVariable("GITHUB_EVENT"), Activity: getVariable("GITHUB_ACTION"),
		PullRequest: PullRequest{
			Number: getNumber("PULL_REQUEST"), BaseBranch: getVariable("PULL_REQUEST_BASE_BRANCH"), Repository: getVariable("PULL_REQUEST_REPO"),
			Draft:  getVariable("PULL_REQUEST_DRAFT") == "true",
			Labels: strings.FieldsFunc(getVariable("PULL_REQUEST_LABELS"), func(r rune) bool { return r == ',' }),
		},
		Workflow: os.Getenv(WorkflowVariable), Schedule: os.Getenv(ScheduleVariable), Inputs: map[string]string{},
	}
	b.MergeQueue.BaseBranch, b.MergeQueue.BaseCommit = getVariable("MERGE_QUEUE_BASE_BRANCH"), getVariable("MERGE_QUEUE_BASE_COMMIT")
	b.IsSymbolicCommit = !workflow.IsCommit(b.Commit)
	if !b.IsSymbolicCommit {
		b.Commit = strings.ToLower(b.Commit)
		b.IsSymbolicCommit = !workflow.IsCommit(cmp.Or(readOriginalCommit(), b.Commit))
	}
	b.PullRequest.MergedByAgent = b.IsSymbolicCommit && getVariable("PULL_REQUEST_USING_MERGE_REFSPEC") == "true"
	for _, variable := range os.Environ() {
		if rest, ok := strings.CutPrefix(variable, InputPrefix); ok {
			name, value, _ := strings.Cut(rest, "=")
			b.Inputs[NormalizeInputName(name)] = value
		}
	}
	var err error
	b.Selected, err = parseSelection(getVariable("GITHUB_WORKFLOW_PATH"), os.Getenv("GITHUB_WORKFLOW_REF"), os.Getenv("GITHUB_WORKFLOW_SHA"))
	return b, err
}

// readOriginalCommit returns BUILDKITE_COMMIT as Buildkite sent it, or "". An agent
// may replace HEAD in the environment with whatever it has checked out.
func readOriginalCommit() string {
	var sent struct {
		Commit string `json:"BUILDKITE_COMMIT"`
	}
	data, _ := os.ReadFile(os.Getenv("BUILDKITE_ENV_JSON_FILE")) // a job in a container may not have it
	_ = json.Unmarshal(data, &sent)
	return sent.Commit
}

// parseSelection parses the server's selection. workflowRef is OWNER/NAME/PATH@REF, and overrides file.
func parseSelection(file, workflowRef, commit string) (Selection, error) {
	s := Selection{Path: file, Commit: strings.ToLower(commit)}
	if workflowRef != "" {
		separatorIndex := strings.Index(workflowRef, "@refs/")
		if separatorIndex < 0 { // a deployment of a commit has that commit for a ref
			separatorIndex = strings.LastIndexByte(workflowRef, '@')
		}
		parts, ref := strings.SplitN(workflowRef[:max(separatorIndex, 0)], "/", 3), workflowRef[separatorIndex+1:]
		if len(parts) < 3 || !strings.HasPrefix(ref, "refs/") && !workflow.IsCommit(ref) {
			return s, fmt.Errorf("GITHUB_WORKFLOW_REF is %q, expected OWNER/NAME/PATH@REF", workflowRef)
		}
		s.Repository, s.Path, s.Ref = parts[0]+"/"+parts[1], parts[2], ref
	}
	if s.Path != "" && !IsWorkflowPath(s.Path) {
		return s, fmt.Errorf("the workflow that Buildkite selected, %q, is not a YAML file inside the repository", s.Path)
	}
	return s, nil
}

// IsWorkflowPath reports whether file is a YAML file's path relative to a checkout.
func IsWorkflowPath(file string) bool {
	ext := strings.ToLower(path.Ext(file))
	return filepath.IsLocal(file) && (ext == ".yml" || ext == ".yaml")
}

// NormalizeInputName returns an input's name as it is written after [InputPrefix].
func NormalizeInputName(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// ResolveEventName returns the GitHub event of the build. hasInputs is true if
// flags give inputs, which makes a manually created build a dispatch.
func (b *Build) ResolveEventName(hasInputs bool) string {
	switch {
	case b.Event != "":
		return b.Event
	case b.PullRequest.Number != 0:
		return "pull_request"
	case b.Source == "schedule":
		return "schedule"
	case b.Source != "webhook" && (hasInputs || len(b.Inputs) > 0 || b.Workflow != ""):
		return "workflow_dispatch"
	}
	return "push"
}

// IsPullRequestUpdate reports whether a push to the branch of an open pull request created the build.
// A pipeline trigger creates a build of its own for the pull request.
func (b *Build) IsPullRequestUpdate() bool {
	return b.WebhookEvent == "push" && b.PullRequest.Number != 0 && b.Tag == "" && b.Selected.Path == ""
}

// IsPullRequest reports whether an event runs on a pull request's own code.
func IsPullRequest(event string) bool {
	return event == "pull_request" || strings.HasPrefix(event, "pull_request_review")
}

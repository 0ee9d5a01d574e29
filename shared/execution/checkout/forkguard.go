package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// ErrForkCode denies a fork's code in a run that has the base repository's credentials.
var ErrForkCode = errors.New("this would check out a fork's pull request in a run that has this repository's secrets; " +
	"set allow-unsafe-pr-checkout: true if the job never runs that code")

type eventRepository struct {
	ID       int64  `json:"id"`
	FullName string `json:"full_name"`
}

type forkPayload struct {
	Repository  eventRepository `json:"repository"`
	PullRequest struct {
		Head struct {
			Repo eventRepository `json:"repo"`
			SHA  string          `json:"sha"`
		} `json:"head"`
		MergeCommit string `json:"merge_commit_sha"`
	} `json:"pull_request"`
	WorkflowRun struct {
		Event      string          `json:"event"`
		Repo       eventRepository `json:"head_repository"`
		SHA        string          `json:"head_sha"`
		HeadCommit struct {
			ID string `json:"id"`
		} `json:"head_commit"`
	} `json:"workflow_run"`
}

// getHead returns the pull request's repository and commits.
func (p forkPayload) getHead(event string) (eventRepository, []string) {
	run := p.WorkflowRun
	switch {
	case event == "pull_request_target":
		return p.PullRequest.Head.Repo, []string{p.PullRequest.Head.SHA, p.PullRequest.MergeCommit}
	case run.Event == "pull_request_target": // its head_sha is the base's
		return run.Repo, []string{run.HeadCommit.ID}
	case strings.HasPrefix(run.Event, "pull_request"):
		return run.Repo, []string{run.HeadCommit.ID, run.SHA}
	}
	return eventRepository{}, nil
}

// denyForkCode implements the guard in the stock action's unsafe-pr-checkout-helper.ts.
func denyForkCode(inputs checkoutspec.Inputs, event Event, t target) error {
	isPrivileged := event.Name == "pull_request_target" || event.Name == "workflow_run"
	isDefaultRef := inputs.Ref == "" && strings.EqualFold(inputs.Repository, event.Repository)
	if !isPrivileged || isDefaultRef || inputs.AllowUnsafePRCheckout || len(event.Payload) == 0 {
		return nil
	}
	var payload forkPayload
	if err := json.Unmarshal(event.Payload, &payload); err != nil {
		return fmt.Errorf("read the event: %w", err)
	}
	head, commits := payload.getHead(event.Name)
	if head.ID == 0 || payload.Repository.ID == 0 || head.ID == payload.Repository.ID {
		return nil
	}
	isPullRef, _ := path.Match("refs/pull/*/*", t.ref)
	if isPullRef || strings.EqualFold(inputs.Repository, head.FullName) || t.commit != "" && slices.Contains(commits, t.commit) {
		return ErrForkCode
	}
	return nil
}

// Package factsource reads a repository's variables and environments through the Agent API.
package factsource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/facts"
)

const (
	requestTimeout     = 30 * time.Second
	maxNamesPerRequest = 20
)

// Source implements [facts.Source].
type Source struct{ Client Client }

// A Client is the part of [agent.Client] that this package uses.
type Client interface {
	Post(ctx context.Context, path string, body, result any) error
}

type request struct {
	Repository       string   `json:"repo_url"`
	Environments     []string `json:"environment_names,omitempty"`
	IncludeVariables bool     `json:"include_variables,omitempty"`
}

type variables []struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// mergeVariables indexes lists by upper-case name. A later list takes precedence.
func mergeVariables(lists ...variables) map[string]string {
	values := map[string]string{}
	for _, v := range slices.Concat(lists...) {
		values[strings.ToUpper(v.Name)] = v.Value
	}
	return values
}

// unsupportedError is an [errors.ErrUnsupported] with Buildkite's message.
type unsupportedError struct{ error }

func (unsupportedError) Is(target error) bool { return target == errors.ErrUnsupported }

func (s Source) sendRequest(ctx context.Context, path string, body request, result any) error {
	err := agent.RetryTransient(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return s.Client.Post(ctx, "github-actions/"+path, body, result)
	})
	if agent.GetStatusCode(err) == http.StatusNotFound {
		return unsupportedError{err}
	}
	if agent.GetStatusCode(err) == http.StatusBadRequest {
		return fmt.Errorf("%w: %w", facts.ErrRejected, err)
	}
	return err
}

// FetchVariables implements [facts.Source].
func (s Source) FetchVariables(ctx context.Context, repository string) (map[string]string, error) {
	var response struct {
		Repository   variables `json:"repository_variables"`
		Organization variables `json:"organization_variables"`
	}
	if err := s.sendRequest(ctx, "variables", request{Repository: agent.FormatRepositoryURL(repository)}, &response); err != nil {
		return nil, err
	}
	if response.Repository == nil || response.Organization == nil {
		return nil, errors.New("expected repository_variables and organization_variables in the response")
	}
	return mergeVariables(response.Organization, response.Repository), nil
}

// An environment has pointers and slices so that an absent field is never read as "no such rule".
type environment struct {
	Name              string    `json:"name"`
	RequiredReviewers *bool     `json:"required_reviewers"`
	PreventSelfReview *bool     `json:"prevent_self_review"`
	BranchPolicy      *bool     `json:"branch_policy"`
	WaitMinutes       *int      `json:"wait_timer_minutes"`
	UnsupportedRules  []string  `json:"unsupported_rules"`
	Secrets           []string  `json:"secret_names"`
	Variables         variables `json:"variables"`
}

func (e environment) isComplete() bool {
	return e.RequiredReviewers != nil && e.PreventSelfReview != nil && e.BranchPolicy != nil && e.WaitMinutes != nil &&
		e.UnsupportedRules != nil && e.Secrets != nil && e.Variables != nil
}

// FetchEnvironments implements [facts.Source].
func (s Source) FetchEnvironments(ctx context.Context, repository string, names []string) (environments []facts.GitHubEnvironment, _ error) {
	for batch := range slices.Chunk(names, maxNamesPerRequest) {
		var response struct {
			Environments []environment `json:"environments"`
		}
		if err := s.sendRequest(ctx, "environments", request{agent.FormatRepositoryURL(repository), batch, true}, &response); err != nil {
			return nil, err
		}
		for i, name := range batch {
			if len(response.Environments) != len(batch) || !strings.EqualFold(response.Environments[i].Name, name) || !response.Environments[i].isComplete() {
				return nil, fmt.Errorf("the response has no complete entry for environment %q", name)
			}
			e := response.Environments[i]
			environments = append(environments, facts.GitHubEnvironment{
				RequiredReviewers: *e.RequiredReviewers, PreventSelfReview: *e.PreventSelfReview, BranchPolicy: *e.BranchPolicy,
				WaitMinutes: *e.WaitMinutes, UnsupportedRules: e.UnsupportedRules, Secrets: e.Secrets, Variables: mergeVariables(e.Variables),
			})
		}
	}
	return environments, nil
}

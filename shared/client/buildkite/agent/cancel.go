package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/model/config"
)

// APITokenVariable is the environment variable that holds the operator's REST and GraphQL token.
const APITokenVariable = "BUILDKITE_API_TOKEN"

// buildsPerPage is small because each listed build includes all its jobs.
const buildsPerPage = 20

// A Canceller cancels jobs in other builds of the running job's pipeline, which the job's own token cannot do.
type Canceller struct {
	buildsURL   string
	graphQLURL  string
	token       string
	buildNumber int
}

// NewCanceller returns nil if getenv has no [APITokenVariable].
func NewCanceller(settings config.Buildkite, getenv func(string) string) *Canceller {
	token := getenv(APITokenVariable)
	if token == "" {
		return nil
	}
	buildNumber, _ := strconv.Atoi(getenv("BUILDKITE_BUILD_NUMBER")) // with 0, no build is older
	baseURL := strings.TrimSuffix(cmp.Or(settings.APIURL, "https://api.buildkite.com/v2"), "/")
	return &Canceller{
		buildsURL: fmt.Sprintf("%s/organizations/%s/pipelines/%s/builds",
			baseURL, url.PathEscape(getenv("BUILDKITE_ORGANIZATION_SLUG")), url.PathEscape(getenv("BUILDKITE_PIPELINE_SLUG"))),
		graphQLURL:  cmp.Or(settings.GraphQLURL, "https://graphql.buildkite.com/v1"),
		token:       token,
		buildNumber: buildNumber,
	}
}

type listedBuild struct {
	Number int         `json:"number"`
	Jobs   []listedJob `json:"jobs"`
}

type listedJob struct {
	GraphQLID string `json:"graphql_id"`
	State     string `json:"state"`
	Command   string `json:"command"`
}

func (j listedJob) isUnfinished() bool {
	return slices.Contains([]string{"pending", "waiting", "limiting", "limited", "scheduled", "reserved", "assigned", "accepted", "running"}, j.State)
}

// CancelOlderJobs cancels the unfinished jobs of older builds whose command has marker as a word.
// It continues after an error, and returns the first.
func (c *Canceller) CancelOlderJobs(ctx context.Context, marker string) (cancelledCount int, _ error) {
	jobs, firstErr := c.listOlderJobs(ctx, marker)
	// Jobs are listed after their dependencies. In reverse order, no cancellation lets another job start.
	for _, job := range slices.Backward(jobs) {
		if err := c.cancelJob(ctx, job.GraphQLID); err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("cancelling a job: %w", err))
			continue
		}
		cancelledCount++
	}
	return cancelledCount, firstErr
}

func (c *Canceller) listOlderJobs(ctx context.Context, marker string) (jobs []listedJob, _ error) {
	for page := 1; ; page++ {
		query := url.Values{
			"state[]":  {"scheduled", "running", "failing", "blocked"},
			"per_page": {strconv.Itoa(buildsPerPage)},
			"page":     {strconv.Itoa(page)},
		}
		var builds []listedBuild
		if err := c.sendRequest(ctx, http.MethodGet, c.buildsURL+"?"+query.Encode(), nil, &builds); err != nil {
			return jobs, fmt.Errorf("listing builds: %w", err)
		}
		for _, build := range builds {
			for _, job := range build.Jobs {
				if build.Number < c.buildNumber && job.isUnfinished() && slices.Contains(strings.Fields(job.Command), marker) {
					jobs = append(jobs, job)
				}
			}
		}
		if len(builds) < buildsPerPage {
			return jobs, nil
		}
	}
}

func (c *Canceller) cancelJob(ctx context.Context, graphQLID string) error {
	mutation := struct {
		Query     string            `json:"query"`
		Variables map[string]string `json:"variables"`
	}{"mutation($id: ID!) { jobTypeCommandCancel(input: {id: $id}) { jobTypeCommand { id } } }", map[string]string{"id": graphQLID}}
	var response struct {
		Errors []struct {
			Message string `json:"message"`
		} `json:"errors"`
	}
	if err := c.sendRequest(ctx, http.MethodPost, c.graphQLURL, mutation, &response); err != nil {
		return err
	}
	if len(response.Errors) > 0 {
		return errors.New(response.Errors[0].Message)
	}
	return nil
}

func (c *Canceller) sendRequest(ctx context.Context, method, address string, body, result any) error {
	request := jsonRequest{method: method, url: address, authorization: "Bearer " + c.token}
	return RetryTransient(ctx, func() error { return request.send(ctx, body, result) })
}

package buildkite

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// listRESTRoutes returns the read-only REST endpoints, and the GraphQL endpoint that cancels a job.
func (s *Server) listRESTRoutes() map[string]handler {
	const builds = "/v2/organizations/" + Organization + "/pipelines/{pipeline}/builds"
	routes := map[string]handler{
		"POST /graphql":               withJSONBody(s.cancelByGraphQL),
		"GET " + builds:               s.listBuilds,
		"GET " + builds + "/{number}": s.withBuild(func(c *apiCall, b *Build) (any, error) { return b.toREST(c), nil }),
	}
	for pattern, h := range routes {
		routes[pattern] = func(c *apiCall) (any, error) {
			if c.token != s.APIToken {
				return nil, newStatusError(http.StatusUnauthorized, "Authentication required")
			}
			return h(c)
		}
	}
	return routes
}

type restBuild struct {
	ID       string            `json:"id"`
	Number   int               `json:"number"`
	WebURL   string            `json:"web_url"`
	State    State             `json:"state"`
	Blocked  bool              `json:"blocked"`
	Message  string            `json:"message"`
	Commit   string            `json:"commit"`
	Branch   string            `json:"branch"`
	Tag      string            `json:"tag,omitempty"`
	Source   string            `json:"source"`
	Env      map[string]string `json:"env"`
	Pipeline struct {
		ID            string `json:"id"`
		Slug          string `json:"slug"`
		Repository    string `json:"repository"`
		DefaultBranch string `json:"default_branch"`
	} `json:"pipeline"`
	PullRequest *restPullRequest `json:"pull_request"`
	restAncestry
	Jobs []restJob `json:"jobs,omitempty"`
}

type restPullRequest struct {
	ID         string `json:"id"`
	Base       string `json:"base"`
	Repository string `json:"repository"`
}

type restJob struct {
	ID         string `json:"id"`
	GraphQLID  string `json:"graphql_id"`
	Command    string `json:"command"`
	Type       string `json:"type"`
	Name       string `json:"name"`
	StepKey    string `json:"step_key,omitempty"`
	GroupKey   string `json:"group_key,omitempty"`
	State      State  `json:"state"`
	ExitStatus *int   `json:"exit_status"`
	SoftFailed bool   `json:"soft_failed"`
	Retried    bool   `json:"retried"`
}

func (b *Build) toREST(c *apiCall) restBuild {
	o, query := b.opts, c.URL.Query()
	r := restBuild{
		ID: b.ID, Number: b.Number, WebURL: b.webURL(), State: b.computeState(), Message: o.Message, Commit: o.Commit, Branch: o.Branch, Tag: o.Tag,
		Source: o.Source, Env: map[string]string{},

		restAncestry: b.buildRESTAncestry()}
	addAll(r.Env, o.Env)
	r.Pipeline.ID, r.Pipeline.Slug = computeStableID("pipeline", o.Pipeline), o.Pipeline
	r.Pipeline.Repository, r.Pipeline.DefaultBranch = o.Repository, o.DefaultBranch
	if o.PullRequest != 0 {
		r.PullRequest = &restPullRequest{strconv.Itoa(o.PullRequest), o.BaseBranch, o.Repository}
	}
	for _, j := range b.jobs {
		if j.State == Blocked && r.State == Blocked { // a blocked build is reported as passed by default
			r.Blocked, r.State = true, cmp.Or(State(j.step.BlockedState), Passed)
		}
		if query.Get("exclude_jobs") != "true" && (!j.isRetried() || query.Get("include_retried_jobs") == "true") {
			r.Jobs = append(r.Jobs, j.toREST())
		}
	}
	return r
}

func (j *job) toREST() restJob {
	st := j.step
	r := restJob{
		ID: j.ID, Type: map[Kind]string{Command: "script", Wait: "waiter", Block: "manual"}[st.kind],
		GraphQLID: base64.StdEncoding.EncodeToString([]byte(graphQLPrefix + j.ID)), Command: strings.Join(st.Command, "\n"),
		Name: st.Label, StepKey: st.Key, GroupKey: st.parent.Key, State: j.State, SoftFailed: j.isSoftFailed(), Retried: j.isRetried(),
	}
	if j.State.IsDone() && !j.Started.IsZero() {
		r.ExitStatus = new(j.ExitStatus)
	}
	if j.State == Limited { // the REST API's name for it
		r.State = Scheduled
	}
	return r
}

func (s *Server) withBuild(f func(*apiCall, *Build) (any, error)) handler {
	return func(c *apiCall) (any, error) {
		for _, b := range s.listPipelineBuilds(c.PathValue("pipeline")) {
			if strconv.Itoa(b.Number) == c.PathValue("number") {
				return f(c, b)
			}
		}
		return nil, newNotFoundError("Not Found")
	}
}

// matchesFilter reports whether a query's filter, which may be absent or a list, matches one of values.
func matchesFilter(query url.Values, name string, values ...string) bool {
	filter := slices.Concat(query[name], query[name+"[]"])
	return len(filter) == 0 || slices.ContainsFunc(values, func(value string) bool { return slices.Contains(filter, value) })
}

func parsePageSize(query url.Values) int {
	n, _ := strconv.Atoi(query.Get("per_page"))
	return min(cmp.Or(max(n, 0), 30), 100)
}

// listBuilds lists the newest first.
func (s *Server) listBuilds(c *apiCall) (any, error) {
	query, found := c.URL.Query(), []restBuild{}
	for _, b := range slices.Backward(s.builds) {
		r := b.toREST(c)
		if r.Pipeline.Slug == c.PathValue("pipeline") && matchesFilter(query, "state", string(r.State), string(b.computeState())) {
			found = append(found, r)
		}
	}
	page, _ := strconv.Atoi(query.Get("page"))
	found = found[min(max(min(page, len(found)+1)-1, 0)*parsePageSize(query), len(found)):]
	if len(found) <= parsePageSize(query) {
		return found, nil
	}
	query.Set("page", strconv.Itoa(max(page, 1)+1))
	c.responseHeader.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, c.URL.Path, query.Encode()))
	return found[:parsePageSize(query)], nil
}

const graphQLPrefix = "JobTypeCommand---"

type graphQLRequest struct {
	Query     string `json:"query"`
	Variables struct {
		ID []byte `json:"id"` // which JSON decodes from base64
	} `json:"variables"`
}

// cancelByGraphQL implements one mutation, and returns an error as GraphQL does: with status 200.
func (s *Server) cancelByGraphQL(_ *apiCall, request graphQLRequest) (any, error) {
	id, ok := strings.CutPrefix(string(request.Variables.ID), graphQLPrefix)
	j := s.jobs[id]
	if !ok || j == nil || j.State.IsDone() || !strings.Contains(request.Query, "jobTypeCommandCancel(input: {id: $id})") {
		return map[string][]message{"errors": {{"No job that can be canceled was found"}}}, nil
	}
	j.cancel()
	return map[string]any{"data": struct{}{}}, nil
}

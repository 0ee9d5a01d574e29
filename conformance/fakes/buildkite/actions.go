package buildkite

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Services are what Buildkite offers a pipeline's jobs. An omitted service
// is not enabled, and returns 404; only OIDC is enabled by default.
type Services struct {
	Secrets map[string]Secret
	NoOIDC  bool

	WorkflowTokens, CacheTokens bool
	// Mint, if set, creates the GitHub tokens. It must not call the server.
	Mint func(permissions map[string]string) string

	// RepositoryVariables and OrganizationVariables are offered if either is not nil.
	RepositoryVariables, OrganizationVariables map[string]string
	Environments                               map[string]Environment
	Runners                                    map[string]Runner // by lower-case label
}

// An Environment is a GitHub deployment environment.
type Environment struct {
	RequiredReviewers bool              `json:"required_reviewers"`
	PreventSelfReview bool              `json:"prevent_self_review"`
	WaitTimerMinutes  int               `json:"wait_timer_minutes"`
	BranchPolicy      bool              `json:"branch_policy"`
	UnsupportedRules  []string          `json:"unsupported_rules"`
	SecretNames       []string          `json:"secret_names"`
	Variables         map[string]string `json:"-"`
}

// A Runner is where Buildkite sends a runner label.
type Runner struct {
	Queue     string            `json:"queue"`
	Platform  string            `json:"platform"`
	Image     string            `json:"image,omitempty"`
	Agents    map[string]string `json:"agents,omitempty"`
	ToolCache bool              `json:"tool_cache,omitempty"`

	Error    *RunnerMessage  `json:"-"` // refuses the label instead
	Warnings []RunnerMessage `json:"-"`
}

// A RunnerMessage is a refusal or a warning about a runner label.
type RunnerMessage struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// listActionsRoutes returns the Agent API's endpoints for GitHub Actions.
func (s *Server) listActionsRoutes() map[string]handler {
	const prefix = "POST /v3/jobs/{job}/"
	return map[string]handler{
		prefix + "github_workflow_access_token": s.requireOwnJobToken(withJSONBody(serveWorkflowToken)),
		prefix + "repository_access_token":      s.requireOwnJobToken(withJSONBody(serveRepositoryToken)),
		prefix + "ghac_tokens":                  s.requireOwnJobToken(s.serveCacheToken),
		prefix + "github-actions/variables":     s.requireOwnJobToken(withJSONBody(serveVariables)),
		prefix + "github-actions/environments":  s.requireOwnJobToken(withJSONBody(serveEnvironments)),
		prefix + "github-actions/runners":       s.requireOwnJobToken(withJSONBody(serveRunners)),
	}
}

type actionsRequest struct {
	Repository       string            `json:"repo_url"`
	Workflow         string            `json:"workflow"`
	Permissions      map[string]string `json:"permissions"`
	Environments     []string          `json:"environment_names"`
	IncludeVariables bool              `json:"include_variables"`
}

// checkEnabled rejects a request for a disabled service, or for another repository.
func (request actionsRequest) checkEnabled(o *BuildOptions, enabled bool) error {
	own := strings.TrimSuffix(strings.Replace(o.Repository, "git@github.com:", "https://github.com/", 1), ".git")
	switch {
	case !enabled:
		return newNotFoundError("Not enabled for this pipeline")
	case !strings.EqualFold(request.Repository, own):
		return newBadRequestError("repo_url must be the pipeline's repository")
	}
	return nil
}

func (o *BuildOptions) mintToken(permissions map[string]string) tokenResponse {
	if o.Mint != nil {
		return tokenResponse{o.Mint(permissions)}
	}
	return tokenResponse{newToken("ghs")}
}

func serveWorkflowToken(c *apiCall, request actionsRequest) (any, error) {
	o := &c.job.build().opts
	if err := request.checkEnabled(o, o.WorkflowTokens); err != nil {
		return nil, err
	}
	switch {
	case !c.job.agent.hosted:
		return nil, newBadRequestError("Tokens are issued only to jobs on hosted agents")
	case o.MergeQueue:
		return nil, newBadRequestError("Tokens are not issued to merge queue builds")
	case len(request.Permissions) == 0:
		return nil, newBadRequestError("permissions must not be empty")
	}
	policy, err := o.readPermissions(request.Workflow)
	if err != nil {
		return nil, err
	}
	for _, scope := range slices.Sorted(maps.Keys(request.Permissions)) {
		switch level := request.Permissions[scope]; {
		case !slices.Contains(listTokenScopes(), scope) || level != "read" && level != "write":
			return nil, newBadRequestError("Invalid permission %s: %s", scope, level)
		case o.PullRequest != 0 && (scope != "contents" || level != "read"):
			return nil, newBadRequestError("Pull request builds may ask only for contents: read")
		case policy[scope] != level && policy[scope] != "write":
			return nil, newBadRequestError("The workflow does not permit %s: %s", scope, level)
		}
	}
	return o.mintToken(request.Permissions), nil
}

// serveRepositoryToken serves the agent's Git credential helper.
func serveRepositoryToken(c *apiCall, _ actionsRequest) (any, error) {
	if !c.job.agent.hosted {
		return nil, newBadRequestError("Tokens are issued only to jobs on hosted agents")
	}
	return c.job.build().opts.mintToken(map[string]string{"contents": "read"}), nil
}

func listTokenScopes() []string {
	return strings.Fields("actions artifact_metadata attestations checks contents deployments discussions issues packages pages pull_requests security_events statuses")
}

// readPermissions returns the top-level permissions of a workflow at the build's commit.
// It shares no code with the product, whose requests it validates.
func (o *BuildOptions) readPermissions(workflow string) (map[string]string, error) {
	if ext := path.Ext(workflow); path.Base(workflow) != workflow || ext != ".yml" && ext != ".yaml" || o.Dir == "" {
		return nil, newBadRequestError("workflow must be the name of a file in .github/workflows")
	}
	text, err := o.runGit("show", o.Commit+":.github/workflows/"+workflow)
	var file struct {
		Permissions any `yaml:"permissions"`
	}
	if err != nil || yaml.Unmarshal([]byte(text), &file) != nil {
		return nil, newBadRequestError("The workflow cannot be read at the build's commit")
	}
	policy := map[string]string{}
	switch permissions := file.Permissions.(type) {
	case nil:
		policy["contents"] = "read"
	case map[string]any:
		for scope, level := range permissions {
			policy[strings.ReplaceAll(scope, "-", "_")], _ = level.(string)
		}
	default:
		if permissions != "read-all" {
			return nil, newBadRequestError("permissions: %v is not supported", permissions)
		}
		for _, scope := range listTokenScopes() {
			policy[scope] = "read"
		}
	}
	return policy, nil
}

func (s *Server) serveCacheToken(c *apiCall) (any, error) {
	if !c.job.build().opts.CacheTokens {
		return nil, newNotFoundError("Not enabled for this pipeline")
	}
	return s.signToken(c.job.buildClaims("https://ghacs.buildkite.com", time.Hour))
}

type variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func listVariables(values map[string]string) []variable {
	all := []variable{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, variable{name, values[name]})
	}
	return all
}

func serveVariables(c *apiCall, request actionsRequest) (any, error) {
	o := &c.job.build().opts
	if err := request.checkEnabled(o, o.RepositoryVariables != nil || o.OrganizationVariables != nil); err != nil {
		return nil, err
	}
	if wait := c.job.variableCalls.allowRequest(10, time.Hour); wait > 0 {
		return nil, newRateLimitError(wait)
	}
	return map[string][]variable{"repository_variables": listVariables(o.RepositoryVariables), "organization_variables": listVariables(o.OrganizationVariables)}, nil
}

// serveEnvironments returns an unknown environment with no rules, because GitHub creates one on first use.
func serveEnvironments(c *apiCall, request actionsRequest) (any, error) {
	o := &c.job.build().opts
	if err := request.checkEnabled(o, o.Environments != nil); err != nil {
		return nil, err
	}
	type item struct {
		Name string `json:"name"`
		Environment
		Variables []variable `json:"variables,omitzero"`
	}
	items, seen := []item{}, map[string]bool{}
	for _, name := range request.Environments {
		found := item{Name: name}
		for known, e := range o.Environments {
			if strings.EqualFold(known, name) {
				found.Environment = e
			}
		}
		found.UnsupportedRules, found.SecretNames = append([]string{}, found.UnsupportedRules...), append([]string{}, found.SecretNames...)
		if request.IncludeVariables {
			found.Variables = listVariables(found.Environment.Variables)
		}
		items, seen[strings.ToLower(name)] = append(items, found), true
	}
	if len(items) == 0 || len(items) > 20 || len(seen) != len(items) || seen[""] {
		return nil, newBadRequestError("environment_names must be from 1 to 20 distinct names")
	}
	return map[string][]item{"environments": items}, nil
}

type runnersRequest struct {
	Requirements []struct {
		ID       string `json:"id"`
		Selector struct {
			Labels []string `json:"labels"`
		} `json:"selector"`
	} `json:"requirements"`
}

type resolution struct {
	ID       string          `json:"id"`
	Target   *Runner         `json:"target,omitempty"`
	Warnings []RunnerMessage `json:"warnings,omitempty"`
	Error    *RunnerMessage  `json:"error,omitempty"`
}

func serveRunners(c *apiCall, request runnersRequest) (any, error) {
	known := c.job.build().opts.Runners
	switch {
	case known == nil:
		return nil, newNotFoundError("Not enabled for this pipeline")
	case len(request.Requirements) > 100:
		return nil, newBadRequestError("At most 100 requirements are allowed")
	}
	resolutions := make([]resolution, len(request.Requirements))
	for i, requirement := range request.Requirements {
		resolutions[i] = resolveLabels(known, requirement.Selector.Labels)
		resolutions[i].ID = requirement.ID
	}
	return map[string][]resolution{"resolutions": resolutions}, nil
}

func resolveLabels(known map[string]Runner, labels []string) resolution {
	r := resolution{Error: &RunnerMessage{"missing_queue", "No queue serves " + strings.Join(labels, ", ")}}
	for _, label := range labels {
		switch runner, ok := known[strings.ToLower(label)]; {
		case !ok:
		case runner.Error != nil:
			return resolution{Error: runner.Error}
		case r.Target != nil && r.Target.Queue != runner.Queue:
			return resolution{Error: &RunnerMessage{"incompatible_labels", "The labels belong to different queues"}}
		default:
			r = resolution{Target: &runner, Warnings: runner.Warnings}
		}
	}
	return r
}

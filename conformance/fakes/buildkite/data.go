package buildkite

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// listDataRoutes returns the endpoints for the agent's commands that read and change a build.
func (s *Server) listDataRoutes() map[string]handler {
	return map[string]handler{
		"POST /v3/jobs/{job}/pipelines":               s.requireOwnJobToken(withJSONBody(s.uploadPipeline)),
		"POST /v3/jobs/{job}/data/set":                s.requireJobToken(withJSONBody(setData)),
		"POST /v3/jobs/{job}/data/get":                s.requireJobToken(withJSONBody(getData)),
		"POST /v3/jobs/{job}/data/exists":             s.requireJobToken(withJSONBody(dataExists)),
		"POST /v3/jobs/{job}/annotations":             s.requireJobToken(withJSONBody(addAnnotation)),
		"DELETE /v3/jobs/{job}/annotations/{context}": s.requireJobToken(removeAnnotation),
		"POST /v3/steps/{step}/export":                s.requireJobToken(withJSONBody(exportStep)),
	}
}

type metaDataEntry struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func setData(c *apiCall, request metaDataEntry) (any, error) {
	switch {
	case strings.TrimSpace(request.Key) == "" || strings.TrimSpace(request.Value) == "":
		return nil, newUnprocessableError("Meta-data keys and values cannot be blank")
	case len(request.Value) > 100<<10:
		return nil, newUnprocessableError("The value is larger than 100 KB")
	case strings.HasPrefix(request.Key, "buildkite:") && request.Key != "buildkite:git:commit": // the agent sets that one
		return nil, newUnprocessableError("Keys that begin with buildkite: are reserved")
	}
	c.job.build().metaData[request.Key] = request.Value
	return nil, nil
}

func getData(c *apiCall, request metaDataEntry) (any, error) {
	b := c.job.build()
	value, ok := b.metaData[request.Key]
	switch webhook := request.Key == "buildkite:webhook"; {
	case webhook && b.opts.WebhookExpired:
		return nil, newNotFoundError("Build webhook is not available")
	case webhook && b.opts.Webhook == "":
		return nil, newBadRequestError("Build was not triggered by a webhook")
	case webhook:
		value = b.opts.Webhook
	case !ok:
		return nil, newNotFoundError("No key %q found", request.Key)
	}
	return metaDataEntry{request.Key, value}, nil
}

func dataExists(c *apiCall, request metaDataEntry) (any, error) {
	_, err := getData(c, request)
	return map[string]bool{"exists": err == nil}, nil
}

// An Annotation is a piece of Markdown on a build's page.
type Annotation struct {
	Context string `json:"context"`
	Style   string `json:"style"`
	Body    string `json:"body"`
}

func (b *Build) findAnnotation(context string) int {
	return slices.IndexFunc(b.annotations, func(a Annotation) bool { return a.Context == context })
}

func addAnnotation(c *apiCall, a Annotation) (any, error) {
	b := c.job.build()
	a.Context = cmp.Or(a.Context, "default")
	switch i := b.findAnnotation(a.Context); {
	case len(a.Body) > 1<<20:
		return nil, newBadRequestError("The annotation body must be less than 1 MiB")
	case utf8.RuneCountInString(a.Context) > 100:
		return nil, newBadRequestError("The annotation context must be at most 100 characters")
	case !slices.Contains([]string{"", "success", "info", "warning", "error"}, a.Style):
		return nil, newBadRequestError("Invalid style %q", a.Style)
	case i >= 0:
		b.annotations[i] = a
	default:
		b.annotations = append(b.annotations, a)
	}
	return nil, nil
}

func removeAnnotation(c *apiCall) (any, error) {
	b := c.job.build()
	i := b.findAnnotation(c.PathValue("context"))
	if i < 0 {
		return nil, newNotFoundError("No annotation found")
	}
	b.annotations = slices.Delete(b.annotations, i, i+1)
	return nil, nil
}

type stepRequest struct {
	Build     string `json:"build_id"`
	Attribute string `json:"attribute"`
}

// exportStep serves `step get`, for a command step.
func exportStep(c *apiCall, request stepRequest) (any, error) {
	b := c.job.build()
	st := b.steps[c.PathValue("step")]
	if st == nil || st.kind == group || cmp.Or(request.Build, b.ID) != b.ID {
		return nil, newNotFoundError("No step found")
	}
	output, ok := map[string]string{"command": strings.Join(st.Command, "\n"), "outcome": st.latestJob().getOutcome()}[request.Attribute]
	if !ok {
		return nil, newBadRequestError("The fake does not implement the attribute %q", request.Attribute)
	}
	return map[string]string{"output": output}, nil
}

func (j *job) getOutcome() string {
	switch {
	case !j.State.IsDone(), j.State == Broken, j.State == WaitingFailed:
		return ""
	case j.State == Canceled:
		return "errored"
	case j.isHardFailed():
		return "hard_failed"
	case j.isSoftFailed():
		return "soft_failed"
	}
	return "passed"
}

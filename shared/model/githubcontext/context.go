// Package githubcontext builds the `github` context and the contents
// of the file at GITHUB_EVENT_PATH.
//
// It needs only the stream's records, so the tools that verify and run plans
// do not link the code that reads repositories.
package githubcontext

import (
	"cmp"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// BuildContext returns the properties of the github context that are the same in
// every job and step of the workflow top, which has the given inputs. The
// caller may add to it. Under [stream.OriginAny] each is [expr.Anything].
func BuildContext(e *stream.Event, top *stream.Workflow, inputs stream.Pairs) *expr.Object {
	owner, _, _ := strings.Cut(e.Repository, "/")
	_, host, _ := strings.Cut(e.ServerURL, "://")
	refType, refName := splitRef(e.Ref)
	rest, graphQL := deriveAPIURLs(e.ServerURL, host)
	const noID = "0"
	context := expr.NewObject().
		SetString("ref", e.Ref).
		SetString("sha", e.SHA).
		SetString("repository", e.Repository).
		SetString("repository_owner", owner).
		SetString("repository_owner_id", cmp.Or(e.OwnerID, noID)).
		SetString("repositoryUrl", "git://"+host+"/"+e.Repository+".git").
		SetString("run_id", e.RunID).
		SetString("run_number", e.RunNumber).
		SetString("retention_days", "90").
		SetString("run_attempt", e.RunAttempt).
		SetString("repository_id", cmp.Or(e.RepositoryID, noID)).
		SetString("actor_id", cmp.Or(e.ActorID, noID)).
		SetString("actor", e.Actor).
		SetString("triggering_actor", e.Actor).
		SetString("workflow", cmp.Or(top.Definition.Name, top.Path)).
		SetString("head_ref", e.HeadRef).
		SetString("base_ref", e.BaseRef).
		SetString("event_name", e.Name).
		Set("event", expr.Lazy(sync.OnceValue(func() expr.Value { return buildWorkflowPayload(e, top, inputs) }))).
		SetString("server_url", e.ServerURL).
		SetString("api_url", rest).
		SetString("graphql_url", graphQL).
		SetString("ref_name", refName).
		Set("ref_protected", expr.Bool(false)).
		SetString("ref_type", refType).
		SetString("secret_source", "Actions").
		SetString("workflow_ref", e.Repository+"/"+top.Path+"@"+cmp.Or(e.Ref, e.SHA)).
		SetString("workflow_sha", e.SHA)
	if e.Origin == stream.OriginAny {
		for _, key := range context.Keys() {
			context.Set(key, expr.Anything)
		}
	}
	return context
}

// BuildPayload returns the text for GITHUB_EVENT_PATH, which equals github.event.
// It is the event's payload, byte for byte, unless the workflow adds fields.
func BuildPayload(e *stream.Event, top *stream.Workflow, inputs stream.Pairs) string {
	if e.Name == "workflow_dispatch" || e.Name == "schedule" {
		if payload := expr.ToJSON(buildWorkflowPayload(e, top, inputs)); payload != expr.ToJSON(e.ParsePayload()) {
			return payload
		}
	}
	return e.Payload
}

// buildWorkflowPayload returns the payload as GitHub would have sent it to this one workflow.
func buildWorkflowPayload(e *stream.Event, top *stream.Workflow, inputs stream.Pairs) *expr.Object {
	body := e.ParsePayload()
	switch t := top.Definition.FindTrigger(e.Name); {
	case e.Name == "workflow_dispatch":
		return body.Clone().Set("inputs", stringifyInputs(inputs)).SetString("workflow", top.Path)
	case e.Name == "schedule" && t != nil && len(t.Schedules) > 0:
		body = body.Clone().SetString("workflow", top.Path)
		if expr.ToString(body.Get("schedule")) == "" {
			body.SetString("schedule", t.Schedules[0].Cron.Text)
		}
	}
	return body
}

// stringifyInputs returns github.event.inputs, in which even booleans are strings.
func stringifyInputs(inputs stream.Pairs) expr.Value {
	if len(inputs) == 0 {
		return nil
	}
	stringified := expr.NewObject()
	for _, input := range inputs {
		v := input.Value.Value
		if expr.IsKnown(v) {
			v = expr.String(expr.ToString(v))
		}
		stringified.Set(input.Key, v)
	}
	return stringified
}

// splitRef returns ref_type and ref_name. A pull request's ref counts as the branch NUMBER/merge.
func splitRef(ref string) (kind, name string) {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(ref, "refs/"), "/")
	switch namespace {
	case "":
		return "", ""
	case "tags":
		return "tag", name
	}
	return "branch", name
}

func deriveAPIURLs(server, host string) (rest, graphQL string) {
	if host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host, "https://api." + host + "/graphql"
	}
	return server + "/api/v3", server + "/api/graphql"
}

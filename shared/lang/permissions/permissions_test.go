package permissions_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// parseRoute reads "WORKFLOW/JOB > WORKFLOW/JOB", where each is "-" for an omitted key, read-all, write-all or "scope=level ...".
func parseRoute(text string) (r permissions.Route) {
	for level := range strings.SplitSeq(text, " > ") {
		top, job, _ := strings.Cut(level, "/")
		r = append(r, permissions.Level{Workflow: parsePermissions(top), Job: parsePermissions(job)})
	}
	return r
}

func parsePermissions(text string) *workflow.Permissions {
	if text == "-" {
		return nil
	} else if all, ok := strings.CutSuffix(text, "-all"); ok {
		return &workflow.Permissions{All: all}
	}
	p := &workflow.Permissions{Scopes: map[string]string{}}
	for field := range strings.FieldsSeq(text) {
		name, level, _ := strings.Cut(field, "=")
		p.Scopes[name] = level
	}
	return p
}

func TestGrant_AppliesRulesAndProvenance(t *testing.T) {
	top, jobs := permissions.Rules{}, permissions.Rules{JobPermissions: true}
	readOnly := permissions.Rules{JobPermissions: true, Ceiling: permissions.NewAllScopes(permissions.Read)}
	for _, c := range []struct {
		rules      permissions.Rules
		route      string
		provenance permissions.Provenance
		expected   string
	}{
		{top, "-/-", permissions.Direct, "contents: read"},
		{top, "-/contents=write", permissions.Direct, "contents: read"},
		{top, "issues=write id-token=write models=read/", permissions.Direct, "issues: write"},
		{top, "issues=write/- > contents=write/-", permissions.Direct, "issues: write"},
		{top, "read-all/-", permissions.Direct, "actions: read, artifact-metadata: read, attestations: read, checks: read, contents: read, " +
			"deployments: read, discussions: read, issues: read, packages: read, pages: read, pull-requests: read, security-events: read, statuses: read"},
		{top, "/contents=write", permissions.Direct, "empty"},
		{top, "contents=none/-", permissions.Direct, "empty"},
		{top, "write-all/contents=read", permissions.Direct, "write-all"},
		{top, "write-all/-", permissions.PullRequest, "write-all"},
		{top, "contents=write issues=read/-", permissions.PullRequest, "contents: read"},
		{top, "issues=write/-", permissions.PullRequest, "pull-request"},
		{top, "-/-", permissions.MergeQueue, "merge-queue"},
		{top, "-/-", permissions.Incomplete, "provenance"},

		{jobs, "/contents=write", permissions.Direct, "contents: write"},
		{jobs, "contents=write/", permissions.Direct, "empty"},
		{jobs, "write-all/issues=write", permissions.Direct, "issues: write"},
		{jobs, "-/write-all", permissions.Direct, "write-all"},
		{jobs, "-/write-all > -/-", permissions.Direct, "write-all"},
		{jobs, "-/issues=write > -/-", permissions.Direct, "issues: write"},
		{jobs, "-/- > -/contents=write issues=write", permissions.Direct, "contents: read"},
		{jobs, "contents=write/- > contents=read/- > contents=write/-", permissions.Direct, "contents: read"},
		{jobs, "/contents=write", permissions.PullRequest, "contents: read"},
		{readOnly, "/contents=write pages=write", permissions.Direct, "contents: read, pages: read"},
		{permissions.Rules{Ceiling: permissions.Scopes{}}, "-/-", permissions.Direct, "ceiling"},
	} {
		scopes, err := c.rules.GrantScopes(parseRoute(c.route), c.provenance)
		actual := scopes.String()
		if err != nil {
			actual = string(err.(permissions.DenialReason)) //nolint:errorlint // Grant promises the type itself
		}
		if actual != c.expected {
			t.Errorf("%+v, %s, provenance %d: got %s, expected %s", c.rules, c.route, c.provenance, actual, c.expected)
		}
	}
}

func TestOIDC_RequiresWriteInEveryCaller(t *testing.T) {
	for text, expected := range map[string]bool{
		"-/-": false, "read-all/-": false, "write-all/-": true, "id-token=write/-": true, "-/id-token=write": true,
		"id-token=write/contents=read": false, "id-token=write/- > -/-": true, "-/- > -/id-token=write": false,
		"id-token=write/- > contents=read/-": false, "id-token=write/- > -/ > -/id-token=write": false,
	} {
		if actual := parseRoute(text).AllowsOIDC(); actual != expected {
			t.Errorf("%s: got %v, expected %v", text, actual, expected)
		}
	}
}

func TestUnion_KeepsHigherLevel(t *testing.T) {
	a, b := permissions.Scopes{"contents": "read", "issues": "write", "pages": "read"}, permissions.Scopes{"contents": "write", "issues": "read", "pages": "read", "checks": "read"}
	expected := permissions.Scopes{"contents": "write", "issues": "write", "pages": "read", "checks": "read"}
	if diff := cmp.Diff(expected, a.Union(b)); diff != "" {
		t.Error(diff)
	}
}

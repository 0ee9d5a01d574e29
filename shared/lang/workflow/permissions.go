package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

const anyLevel = "none read write"

// permissionScopes lists what a token can be granted, with the levels of each, lowest first.
var permissionScopes = [...]struct{ name, levels string }{
	{"actions", anyLevel},
	{"artifact-metadata", anyLevel},
	{"attestations", anyLevel},
	{"checks", anyLevel},
	{"code-quality", anyLevel},
	{"contents", anyLevel},
	{"copilot-requests", "none write"},
	{"deployments", anyLevel},
	{"discussions", anyLevel},
	{"drives", anyLevel},
	{"id-token", "none write"},
	{"issues", anyLevel},
	{"models", "none read"},
	{"packages", anyLevel},
	{"pages", anyLevel},
	{"pull-requests", anyLevel},
	{"repository-projects", anyLevel},
	{"security-events", anyLevel},
	{"statuses", anyLevel},
	{"vulnerability-alerts", "none read"},
}

func newPermissionsRule() *rule {
	keys := make([]key, len(permissionScopes))
	for i, scope := range permissionScopes {
		keys[i] = newOptionalKey(scope.name, newEnumRule(scope.levels))
	}
	return newEnumRule("read-all write-all").withAlternative(newMappingRule("permissions", keys...))
}

func decodePermissions(t *Template) *Permissions {
	all, _ := t.asLiteral()
	p := &Permissions{Pos: t.Pos, All: strings.TrimSuffix(all.Text, "-all")}
	for scope, value := range t.literalEntries() {
		if p.Scopes == nil {
			p.Scopes = make(map[string]string, len(t.Entries))
		}
		level, _ := value.asLiteral()
		p.Scopes[scope.Text] = level.Text
	}
	return p
}

// rankLevel orders none, read and write.
func rankLevel(level string) int { return slices.Index([]string{"read", "write"}, level) + 1 }

// GetLevel returns "none", "read" or "write": what p gives a scope. As on GitHub,
// read-all gives even id-token "read", which allows nothing.
func (p *Permissions) GetLevel(scope string) string {
	for _, known := range permissionScopes {
		if known.name == scope && p.All == "write" && !strings.HasSuffix(known.levels, "write") {
			return cmp.Or(p.Scopes[scope], "read")
		}
	}
	return cmp.Or(p.Scopes[scope], p.All, "none")
}

// CheckPermissions reports where a called workflow asks for more than the
// calling job may pass on. allowed is the nearest `permissions` at or above
// that job; with nil, the repository's default applies and nothing is checked.
// The diagnostics point into the caller's file and are not located.
func CheckPermissions(caller *Job, allowed *Permissions, callee *Workflow) (diagnostics diag.List) {
	check := func(subject string, requested *Permissions) {
		if requested == nil || allowed == nil {
			return
		}
		var requestedLevels, allowedLevels []string
		for _, scope := range permissionScopes {
			if requestedLevel, allowedLevel := requested.GetLevel(scope.name), allowed.GetLevel(scope.name); rankLevel(requestedLevel) > rankLevel(allowedLevel) {
				requestedLevels, allowedLevels = append(requestedLevels, scope.name+": "+requestedLevel), append(allowedLevels, scope.name+": "+allowedLevel)
			}
		}
		if requestedLevels != nil {
			diagnostics = append(diagnostics, diag.New(codes.PermissionsExceeded, caller.Pos,
				"%s asks for %s, but is only allowed %s", subject, strings.Join(requestedLevels, ", "), strings.Join(allowedLevels, ", ")).
				WithHelp("grant them in the permissions of %q", caller.ID))
		}
	}
	check(caller.Call.Uses.Text, callee.Permissions)
	for _, job := range callee.Jobs {
		if job.Permissions != nil {
			check(fmt.Sprintf("the job %q of %s", job.ID, caller.Call.Uses.Text), job.Permissions)
		}
	}
	return diagnostics
}

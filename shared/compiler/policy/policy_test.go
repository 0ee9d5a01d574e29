package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/facts"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A testCase is an archive in testdata. Its files are a repository, apart from these:
//
//	expected      the diagnostics that the policy adds
//	config.toml   the configuration; the default profile is hosted
//	verify.toml   replaces the runners and environments of config.toml in the policy stage
//	EVENT.json    the payload of a pull_request or push event; without one, the event is unknown
//	executables   replaces the executable paths of every lock
type testCase struct {
	files    map[string]string
	settings *config.Config
	stream   *stream.Stream
	options  Options
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planCase runs the stages before the policy on the archive testdata/NAME.txtar.
func planCase(t *testing.T, name string) *testCase {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	requireNoError(t, err)
	fsys, err := txtar.FS(archive)
	requireNoError(t, err)
	directory := t.TempDir()
	requireNoError(t, os.CopyFS(directory, fsys))
	c := &testCase{files: map[string]string{}, stream: stream.New(directory)}
	for _, file := range archive.Files {
		c.files[file.Name] = string(file.Data)
	}

	c.settings, err = config.Parse(c.files["config.toml"])
	requireNoError(t, err)
	profile := cmp.Or(c.settings.Profile, config.Hosted)
	policy, err := c.settings.ResolvePolicy(profile)
	requireNoError(t, err)
	eventOptions := event.Options{Any: true, Lenient: true}
	for _, name := range []string{"pull_request", "push"} {
		if c.files[name+".json"] != "" {
			eventOptions = event.Options{Name: name, Path: filepath.Join(directory, name+".json")}
		}
	}
	verifySettings, err := config.Parse(cmp.Or(c.files["verify.toml"], c.files["config.toml"]))
	requireNoError(t, err)
	c.options = NewOptions(profile, policy, verifySettings)
	c.options.IsValidation = eventOptions.Any

	parse.Run(c.stream, parse.FindTargets(directory, []string{"."}))
	requireNoError(t, event.Run(t.Context(), c.stream, eventOptions))
	requireNoError(t, lock.Run(t.Context(), c.stream, lock.Options{SkipTrees: eventOptions.Any}))
	requireNoError(t, facts.Gather(t.Context(), c.stream, c.settings, nil))
	requireNoError(t, plan.Run(c.stream, c.settings.Runners))
	if c.stream.Diagnostics.HasErrors() {
		t.Fatalf("errors before the policy: %v", c.stream.Diagnostics)
	}
	if paths := strings.Fields(c.files["executables"]); len(paths) > 0 {
		for _, l := range c.stream.Locks {
			l.Executables = paths
		}
	}
	return c
}

func TestRun_ReportsEachCode(t *testing.T) {
	var codes []string
	for _, code := range rules.ListCodes() {
		codes = append(codes, code.ID)
	}
	slices.Sort(codes)
	for _, code := range slices.Compact(codes) {
		t.Run(code, func(t *testing.T) {
			c := planCase(t, code)
			c.stream.Diagnostics = nil
			requireNoError(t, Run(c.stream, c.options))
			var actual strings.Builder
			for _, d := range c.stream.Diagnostics.Sorted() {
				fmt.Fprintf(&actual, "%s:%d:%d: %s[%s]: %s\n", filepath.Base(d.Path), d.Line, d.Column, d.Severity, d.Code, d.Message)
			}
			if diff := gocmp.Diff(c.files["expected"], actual.String()); diff != "" {
				t.Errorf("diagnostics (-expected +actual):\n%s", diff)
			}
			if !strings.Contains(actual.String(), "["+code+"]") {
				t.Errorf("the case does not report %s", code)
			}
		})
	}
}

func TestCheck_AppliesTheStricterPolicy(t *testing.T) {
	c := planCase(t, "admitted")
	requireNoError(t, Run(c.stream, c.options))
	workflows, _, err := CheckAdmission(c.stream, c.settings)
	if err != nil || len(workflows) != 1 {
		t.Fatalf("expected 1 admitted workflow, got %d and error %v", len(workflows), err)
	}
	stricter, err := config.Parse(`policy.allowed-secrets = ["OTHER"]`)
	requireNoError(t, err)
	workflows, _, err = CheckAdmission(c.stream, stricter)
	requireNoError(t, err)
	if len(workflows) != 0 || len(c.stream.Diagnostics) != 1 || c.stream.Diagnostics[0].Code != "allowed-secrets" {
		t.Errorf("expected only an allowed-secrets error, got %d workflows and %v", len(workflows), c.stream.Diagnostics)
	}
}

func TestCheck_RejectsStreamThatWasNotAdmitted(t *testing.T) {
	c := planCase(t, "admitted")
	if _, _, err := CheckAdmission(c.stream, c.settings); !errors.Is(err, ErrNotAdmitted) {
		t.Errorf("expected ErrNotAdmitted, got %v", err)
	}
	requireNoError(t, Run(c.stream, c.options))
	c.stream.Plans = c.stream.Plans[1:]
	if _, _, err := CheckAdmission(c.stream, c.settings); err == nil || !strings.Contains(err.Error(), "expected 2 plans, got 1") {
		t.Errorf("expected an error for the dropped plan, got %v", err)
	}
}

func TestRun_RejectsGrantsThatTheWorkflowDoesNotRequest(t *testing.T) {
	c := planCase(t, "admitted")
	c.stream.Plans[0].Grants.OIDC = true
	if err := Run(c.stream, c.options); err == nil || !strings.Contains(err.Error(), "grants") {
		t.Errorf("expected an error for the changed grants, got %v", err)
	}
}

func TestCheckRef_LimitsDeployments(t *testing.T) {
	protected := &stream.Environment{Name: "production", Refs: []string{"refs/heads/main"}}
	fork := stream.Provenance{Fork: true}
	for name, c := range map[string]struct {
		environment   *stream.Environment
		event         *stream.Event
		expectedError string
	}{
		"allowed ref":           {protected, &stream.Event{Ref: "refs/heads/main"}, ""},
		"other ref":             {protected, &stream.Event{Ref: "refs/heads/topic"}, "not refs/heads/topic"},
		"fork with allowed ref": {protected, &stream.Event{Ref: "refs/heads/main", Provenance: fork}, "fork"},
		"fork without limits":   {&stream.Environment{Name: "preview"}, &stream.Event{Provenance: fork}, ""},
	} {
		err := CheckRef(c.environment, c.event)
		if (err == nil) != (c.expectedError == "") || err != nil && !strings.Contains(err.Error(), c.expectedError) {
			t.Errorf("%s: expected error %q, got %v", name, c.expectedError, err)
		}
	}
}

func TestRestrictPlan_WithholdsCredentialsFromForks(t *testing.T) {
	full := stream.Grants{
		Secrets: []string{"KEY"}, Reads: map[string]string{"KEY": "KEY", "ALIAS": stream.TokenSecret}, OIDC: true,
		Token: &stream.Token{Permissions: permissions.Scopes{"contents": permissions.Write, "issues": permissions.Write}},
	}
	restricted := stream.Grants{
		Secrets: []string{}, Reads: map[string]string{"ALIAS": stream.TokenSecret}, Withheld: true,
		Token: &stream.Token{Permissions: permissions.Scopes{"contents": permissions.Read}},
	}
	for name, c := range map[string]struct {
		isAllowed  bool
		eventName  string
		provenance stream.Provenance
		expected   stream.Grants
	}{
		"same repository":        {false, "pull_request", stream.Provenance{PullRequest: true}, full},
		"fork":                   {false, "pull_request", stream.Provenance{Fork: true}, restricted},
		"fork allowed by policy": {true, "pull_request", stream.Provenance{Fork: true}, full},
		"base workflow":          {false, "pull_request_target", stream.Provenance{Fork: true}, full},
		"build of the fork":      {false, "pull_request_target", stream.Provenance{Fork: true, ForkBuild: true}, restricted},
	} {
		original := &stream.Plan{Grants: full}
		actual := RestrictPlan(config.Policy{ForkCredentials: c.isAllowed}, &stream.Event{Name: c.eventName, Provenance: c.provenance}, original)
		if diff := gocmp.Diff(c.expected, actual.Grants); diff != "" {
			t.Errorf("%s: grants (-expected +actual):\n%s", name, diff)
		}
		if len(original.Grants.Reads) != 2 || !original.Grants.OIDC {
			t.Errorf("%s: the original plan was modified: %+v", name, original.Grants)
		}
	}
}

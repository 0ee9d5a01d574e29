package config_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gha-project/gha/shared/model/config"
)

func TestApplyPlugin_SetsConfigurationKeys(t *testing.T) {
	const configured = "[[runners]]\nruns-on = '*'\nqueue = 'other'\n"
	image := "example.com/a@sha256:" + strings.Repeat("0", 64)
	expected, err := config.Parse(`sources.private-reusable-workflows = true
		event.pull-request-commit = "merge"
		oidc = {claims = ["a"], aws-session-tags = ["b"], subject-claim = "c"}
		[[runners]]
		runs-on = "big"
		queue = "q"
		image = "` + image + `"
		cache = {paths = ["/c"], name = "n", size = "40g"}
		` + configured)
	actual, parseErr := config.Parse(configured)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	plugin, err := actual.ApplyPlugin(`{"workflow": "a.yml", "private-reusable-workflows": true, "pull-request-commit": "merge",
		"oidc": {"claims": ["a"], "aws-session-tags": ["b"], "subject-claim": "c"},
		"runners": [{"runs-on": "big", "queue": "q", "image": "` + image + `", "cache": {"paths": ["/c"], "name": "n", "size": "40g"}}],
		"version": "1.0.0", "experimental-runner-user": true, "minimum-release-age": "1h"}`)
	if err != nil || !cmp.Equal(plugin.Workflows, []string{"a.yml"}) || len(plugin.Notes) != 2 {
		t.Errorf("plugin = %q, error %v", plugin, err)
	}
	if diff := cmp.Diff(expected, actual, cmpopts.IgnoreUnexported(config.Config{}), cmpopts.IgnoreFields(config.Config{}, "Policy")); diff != "" {
		t.Errorf("configuration (-expected +actual):\n%s", diff)
	}
}

func TestApplyPlugin_RejectsInvalidKeys(t *testing.T) {
	for text, expected := range map[string]string{
		`[]`:                                  "the plugin's configuration must be a mapping",
		`{"worklow": "a"}`:                    `unknown key "worklow": did you mean "workflow"?`,
		`{"Workflow": "a"}`:                   `unknown key "Workflow"`,
		`{"workflow": null}`:                  "workflow must be a string that is not empty",
		`{"version": 1.2}`:                    "version must be a string",
		`{"workflows": []}`:                   "workflows must be a list of one or more strings",
		`{"workflows": "a"}`:                  "workflows must be a list of one or more strings",
		`{"workflow":"a", "workflows":["b"]}`: "workflow and workflows exclude each other",
		`{"experimental-runner-user": "no"}`:  "experimental-runner-user must be true or false",
		`{"pull-request-commit": "base"}`:     `pull-request-commit: expected head or merge, got "base"`,
		`{"oidc": {"claim": ["a"]}}`:          `unknown key "oidc.claim": did you mean "claims"?`,
		`{"runners": ["a"]}`:                  "runners[0] must be a mapping",
		`{"runners": [{"runs-on": "a"}]}`:     "runners[0].queue is missing",

		`{"runners": [{"runs-on": "a", "queue": "q", "image": "ubuntu"}]}`:              "not pinned by @sha256",
		`{"runners": [{"runs-on": "a", "queue": "q", "cache": {}}]}`:                    "runners[0].cache.paths is missing",
		`{"runners": [{"runs-on": "a", "queue": "q"}, {"runs-on": "A", "queue": "r"}]}`: "entry 2 of runners repeats an earlier one",
	} {
		if _, err := new(config.Config).ApplyPlugin(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", text, err, expected)
		}
	}
}

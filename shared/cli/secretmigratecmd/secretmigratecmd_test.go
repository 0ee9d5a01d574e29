package secretmigratecmd

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/app/secretmigrate"
	"github.com/gha-project/gha/shared/cli"
)

func TestReadRequests_RejectsInvalidInput(t *testing.T) {
	for expected, flags := range map[string]Repositories{
		"give only one of":                  {Batch: "-", Dirs: []string{"a"}},
		"the input names no repository":     {Batch: "-"},
		"stdin has no stream":               {Dirs: []string{"-"}},
		"--repository names one repository": {Repository: "acme/widgets", Dirs: []string{"a", "b"}},
	} {
		if _, err := flags.readRequests(&cli.Env{Stdin: strings.NewReader("")}); !cli.IsUsageError(err) || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected a usage error with %q, got %v", expected, err)
		}
	}
}

func TestBuildRequests_UsesFlagsAsBatchDefaults(t *testing.T) {
	const batch = `{"repository": "acme/a"}
{"repository": "acme/b", "pipelines": ["b"], "secrets": ["B_*"], "except": ["B_OLD"]}
`
	selection := &Selection{Pipeline: []string{"default"}, Secret: []string{"TOKEN"}, Except: []string{"LEGACY"}}
	actual, err := (&Repositories{Batch: "-", Organization: "acme"}).buildRequests(&cli.Env{Stdin: strings.NewReader(batch)}, selection)
	expected := []secretmigrate.Request{
		{Repository: "acme/a", Pipelines: []string{"default"}, Secrets: []string{"TOKEN"}, Except: []string{"LEGACY"}},
		{Repository: "acme/b", Pipelines: []string{"b"}, Secrets: []string{"B_*"}, Except: []string{"B_OLD", "LEGACY"}},
	}
	if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
		t.Errorf("error %v; requests (-expected +actual):\n%s", err, diff)
	}
}

func TestPromptForSecrets_AcceptsNumbersNamesAndGlobs(t *testing.T) {
	secrets := []secretmigrate.Secret{{Name: "TOKEN"}, {Name: "KEY", Environment: "production"}}
	actual, err := promptForSecrets(&cli.Env{Stdin: strings.NewReader("2, TOKEN AWS_*\n"), Stderr: io.Discard}, secrets)
	if expected := []string{"production/KEY", "TOKEN", "AWS_*"}; err != nil || !slices.Equal(actual, expected) {
		t.Errorf("expected %q, got %q (error %v)", expected, actual, err)
	}
}

func TestPromptForSecrets_RejectsEmptySelection(t *testing.T) {
	_, err := promptForSecrets(&cli.Env{Stdin: strings.NewReader("\n"), Stderr: io.Discard}, []secretmigrate.Secret{{Name: "TOKEN"}})
	if err == nil || err.Error() != "no secrets were chosen" {
		t.Errorf("expected an error about the empty selection, got %v", err)
	}
}

func TestReportResults_WritesAllResultsAndFailsIfOneFailed(t *testing.T) {
	var stdout, stderr strings.Builder
	results := []*secretmigrate.Result{{Outcome: secretmigrate.Prepared}, {Outcome: secretmigrate.Failed, Error: "bad \x1b[31m token"}}
	err := reportResults(&cli.Env{Stdout: &stdout, Stderr: &stderr}, results)
	if !errors.Is(err, cli.ErrReported) || strings.Count(stdout.String(), "\n") != len(results) {
		t.Errorf("expected ErrReported and one JSON line for each result, got %v and %q", err, &stdout)
	}
	if text := stderr.String(); !strings.Contains(text, "2 repositories: 1 failed, 1 prepared") || strings.Contains(text, "\x1b") {
		t.Errorf("expected a summary and no escape character, got %q", text)
	}
}

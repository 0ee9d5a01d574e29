package validate

import (
	"context"
	"errors"
	"os"
	"path"
	"strconv"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
)

// validateWorkflow returns the report for one workflow. It uses no network.
func validateWorkflow(t *testing.T, text, profile, eventName string, allEvents bool) (report *Report) {
	t.Helper()
	t.Setenv("GHA_MIRROR", "")
	dir, settings := t.TempDir(), &config.Config{}
	if err := os.CopyFS(dir, fstest.MapFS{path.Join(".github", "workflows", "ci.yml"): {Data: []byte(text)}}); err != nil {
		t.Fatal(err)
	}
	opts := compiler.Options{Targets: parse.FindTargets(dir, nil), Config: settings}
	opts.Event.Name = eventName
	if profile != "" {
		rules, err := settings.ResolvePolicy(profile)
		if err != nil {
			t.Fatal(err)
		}
		store := source.NewStore(source.Options{CacheDir: t.TempDir(), Offline: true})
		defer store.Close()
		opts.Policy = policy.NewOptions(profile, rules, settings)
		opts.Lock = lock.Options{Resolve: true, Store: store}
	}
	if err := Run(t.Context(), Options{Dir: dir, AllEvents: allEvents, Compiler: opts}, func(r *Report) { report = r }); err != nil {
		t.Fatal(err)
	}
	return report
}

func TestRun_Results(t *testing.T) {
	const oneJob = "\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}"
	for _, c := range []struct {
		text, profile, eventName string
		expected                 Result
		isSuccess                bool
	}{
		{"on: push" + oneJob, "", "", Compilable, true},
		{"on: push" + oneJob, config.Local, "", Admitted, true},
		{"on: push" + oneJob, config.Local, "issues", NotApplicable, true},
		{"on: {push: {paths: [src]}}" + oneJob, config.Hosted, "push", ContextRequired, false},
		{"on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [uses: acme/absent@v1]}}", config.Local, "", Indeterminate, false},
		{"on: push", "", "", Incompatible, false},
	} {
		report := validateWorkflow(t, c.text, c.profile, c.eventName, false)
		if report.Result != c.expected || report.Result.IsSuccess() != c.isSuccess {
			t.Errorf("expected %s, got %s with %v", c.expected, report.Result, report.Diagnostics)
		}
	}
}

func TestRun_AllEventsReportsTheWorstResult(t *testing.T) {
	report := validateWorkflow(t, "on: {issues: , push: {paths: [src]}}\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}", config.Hosted, "", true)
	actual := map[string]Result{"combined": report.Result, "any": report.Validation.Result}
	for _, evaluation := range report.Evaluations {
		actual[evaluation.Event] = evaluation.Report.Result
	}
	expected := map[string]Result{"combined": ContextRequired, "any": Admitted, "issues": Admitted, "push": ContextRequired}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestRunInParallel_EmitsInIndexOrder(t *testing.T) {
	const taskCount = 500
	var expected, actual []string
	for index := range taskCount {
		expected = append(expected, strconv.Itoa(index))
	}
	err := runInParallel(t.Context(), taskCount, func(_ context.Context, index int) ([]*Report, error) {
		return []*Report{{Path: strconv.Itoa(index)}}, nil
	}, func(report *Report) { actual = append(actual, report.Path) })
	if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
		t.Errorf("error %v; (-expected +actual):\n%s", err, diff)
	}
}

func TestRunInParallel_EmitsNothingAfterAnError(t *testing.T) {
	expected := errors.New("task failed")
	err := runInParallel(t.Context(), 10, func(_ context.Context, index int) ([]*Report, error) {
		if index == 0 {
			return nil, expected
		}
		return []*Report{{}}, nil
	}, func(*Report) { t.Error("a report was emitted after the failed task") })
	if !errors.Is(err, expected) {
		t.Errorf("expected %v, got %v", expected, err)
	}
}

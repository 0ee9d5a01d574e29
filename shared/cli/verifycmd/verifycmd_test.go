package verifycmd_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/verifycmd"
	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func newEnv() *cli.Env { return &cli.Env{Config: &config.Config{Profile: config.Local}} }

// compileScript returns the planned stream of a workflow with one step.
func compileScript(t *testing.T, script string) *stream.Stream {
	t.Helper()
	s := compilertest.Admit(t, "jobs:\n  build:\n    runs-on: ubuntu-latest\n    steps:\n      - run: "+script+"\n").Stream
	s.Admission = nil
	return s
}

func writeBaseline(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.jsonl")
	if err := os.WriteFile(path, content, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadOptions_FlagOverridesConfiguredProfile(t *testing.T) {
	for flag, expected := range map[string]string{"": config.Local, config.Hosted: config.Hosted} {
		options, err := (&verifycmd.Stage{Profile: flag}).LoadOptions(newEnv())
		if err != nil || options.Profile != expected {
			t.Errorf("--profile %q: expected %s, got %q (error %v)", flag, expected, options.Profile, err)
		}
	}
}

func TestApply_RejectsUnknownProfile(t *testing.T) {
	err := (&verifycmd.Stage{Profile: "cloud"}).Apply(t.Context(), newEnv(), compileScript(t, "make"))
	if !cli.IsUsageError(err) || !strings.Contains(err.Error(), "cloud") {
		t.Errorf("expected a usage error that names the profile, got %v", err)
	}
}

func TestApply_AdmitsPlannedStream(t *testing.T) {
	s := compileScript(t, "make")
	if err := (&verifycmd.Stage{}).Apply(t.Context(), newEnv(), s); err != nil || s.Admission == nil || s.Admission.Profile != config.Local {
		t.Errorf("expected an admission under the local profile, got %+v (error %v)", s.Admission, err)
	}
}

func TestApply_NamesMissingStagesOfUnplannedStream(t *testing.T) {
	s := compileScript(t, "make")
	s.Workflows[0].Planned = false
	err := (&verifycmd.Stage{}).Apply(t.Context(), newEnv(), s)
	if !errors.Is(err, policy.ErrNotPlanned) || !strings.Contains(hint.Get(err), "gha-plan") {
		t.Errorf("expected ErrNotPlanned with a hint about gha-plan, got %v", err)
	}
}

func TestCompareWithBaseline_ReportsOnlyNewCapabilities(t *testing.T) {
	var baseline bytes.Buffer
	if err := compileScript(t, "echo ${{ secrets.OLD }}").Write(&baseline); err != nil {
		t.Fatal(err)
	}
	stage := &verifycmd.Stage{Against: writeBaseline(t, baseline.Bytes())}
	for secret, isEscalation := range map[string]bool{"OLD": false, "NEW": true} {
		s := compileScript(t, "echo ${{ secrets."+secret+" }}")
		if err := stage.CompareWithBaseline(newEnv(), s); err != nil || s.Diagnostics.HasErrors() != isEscalation {
			t.Fatalf("secret %s: expected escalation %t, got %v (error %v)", secret, isEscalation, s.Diagnostics, err)
		}
		if isEscalation && !strings.Contains(s.Diagnostics[len(s.Diagnostics)-1].Message, secret) {
			t.Errorf("expected a diagnostic that names %s, got %v", secret, s.Diagnostics)
		}
	}
}

func TestCompareWithBaseline_RejectsMissingFile(t *testing.T) {
	err := (&verifycmd.Stage{Against: filepath.Join(t.TempDir(), "missing")}).CompareWithBaseline(newEnv(), &stream.Stream{})
	if !cli.IsUsageError(err) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("expected a usage error that wraps fs.ErrNotExist, got %v", err)
	}
}

func TestCompareWithBaseline_RejectsFileThatIsNotAStream(t *testing.T) {
	path := writeBaseline(t, []byte("on: push\n"))
	err := (&verifycmd.Stage{Against: path}).CompareWithBaseline(newEnv(), &stream.Stream{})
	if !cli.IsUsageError(err) || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(hint.Get(err), "gha plan") {
		t.Errorf("expected a usage error with the path and a hint, got %v", err)
	}
}

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/harness"
)

// The subjects that are measured, as the tables' columns name them.
const (
	baseline   = "Floor"
	gha        = "`gha`"
	pipe       = "The pipe"
	bk         = "buildkite-gha"
	actionlint = "actionlint"
)

// A measurement is the CPU time of whole processes, children included, and the peak memory of the largest.
type measurement struct {
	cpu     time.Duration
	peakKiB int
}

// A benchmarkCase is a repository, and the commands that are compared in it.
type benchmarkCase struct {
	*testing.B
	*harness.Env
	commands []subjectCommand
	// maxExitStatus is the highest exit status that does not stop the benchmark.
	maxExitStatus int
	// beforeEachRun, if set, prepares each run.
	beforeEachRun func()
}

type subjectCommand struct {
	subject string
	args    []string
	env     []string
}

func newBenchmarkCase(b *testing.B, files map[string]string) *benchmarkCase {
	b.Helper()
	return newBenchmarkCaseIn(b, b.TempDir(), files)
}

func newBenchmarkCaseIn(b *testing.B, rootDir string, files map[string]string) *benchmarkCase {
	b.Helper()
	t := &benchmarkCase{B: b, Env: harness.NewEnv(b, harness.EnvOptions{RootDir: rootDir, Files: files, Vars: []string{"BUILDKITE_GHA_TELEMETRY_DISABLED=true"}})}
	t.AddVars("PATH=" + t.installCopy(harness.GetBinDir(b)) + ":" + os.Getenv("PATH"))
	return t
}

// installCopy returns a fresh copy of a program or a directory of them. How a
// file entered the page cache changes its start-up time by up to a third.
func (t *benchmarkCase) installCopy(path string) string {
	t.Helper()
	copied := filepath.Join(t.TempDir(), filepath.Base(path))
	t.requireNoError(exec.Command("cp", "-RL", path, copied).Run())
	return copied
}

func (t *benchmarkCase) requireNoError(err error) {
	t.Helper()
	harness.RequireNoError(t, err)
}

// setConfig sets GHA_CONFIG to a file with the given TOML.
func (t *benchmarkCase) setConfig(toml string) {
	path := filepath.Join(t.TempDir(), "config.toml")
	t.requireNoError(os.WriteFile(path, []byte(toml), 0o666))
	t.AddVars("GHA_CONFIG=" + path)
}

// addCommand adds a pipeline, split at spaces, that runs with the case's current variables.
func (t *benchmarkCase) addCommand(subject, pipeline string, extraArgs ...string) *benchmarkCase {
	t.commands = append(t.commands, subjectCommand{subject, append(strings.Fields(pipeline), extraArgs...), slices.Clone(t.Vars)})
	return t
}

// addPeer adds a comparable tool, if the environment variable contains its path.
func (t *benchmarkCase) addPeer(subject, variable, args string, extraArgs ...string) *benchmarkCase {
	if path := os.Getenv(variable); path != "" {
		t.commands = append(t.commands, subjectCommand{subject, slices.Concat([]string{t.installCopy(path)}, strings.Fields(args), extraArgs), slices.Clone(t.Vars)})
	}
	return t
}

// measure returns each subject's median. Runs are interleaved, so that changes in load affect all subjects.
func (t *benchmarkCase) measure(timeBudget time.Duration) map[string]measurement {
	const minRounds, maxRounds = 3, 201
	measureProgram, samples := buildProgram(t.B, "github.com/gha-project/gha/conformance/tools/measure-process"), map[string][]measurement{}
	for round, start := 0, time.Now(); round < minRounds || round < maxRounds && time.Since(start) < timeBudget; round++ {
		for _, c := range t.commands {
			samples[c.subject] = append(samples[c.subject], t.run(measureProgram, c))
		}
	}
	medians := map[string]measurement{}
	for subject, all := range samples {
		slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.cpu, b.cpu) })
		medians[subject] = all[len(all)/2]
	}
	return medians
}

func (t *benchmarkCase) run(measureProgram string, c subjectCommand) (f measurement) {
	if t.beforeEachRun != nil {
		t.beforeEachRun()
	}
	command := exec.CommandContext(t.Context(), measureProgram, c.args...)
	command.Dir, command.Env = t.WorkDir, c.env
	out, err := command.CombinedOutput()
	var status int
	if _, scanErr := fmt.Sscan(string(out), &f.cpu, &f.peakKiB, &status); cmp.Or(err, scanErr) != nil || status > t.maxExitStatus {
		t.Fatalf("%.200s:\n%s", strings.Join(c.args, " "), out)
	}
	return f
}

// buildProgram builds a Go package or file, once.
func buildProgram(b *testing.B, source string) string {
	b.Helper()
	path := filepath.Join(programDir, strings.TrimSuffix(filepath.Base(source), ".go"))
	const build = `[ -e "$2" ] || CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o "$2" "$1"`
	if out, status := harness.RunShell(b, ".", os.Environ(), build, source, path); status != 0 {
		b.Fatal(out)
	}
	return path
}

// programDir is the directory of what [buildProgram] has built.
var programDir string

func TestMain(m *testing.M) {
	var err error
	if programDir, err = os.MkdirTemp("", "bench-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programDir)
	m.Run()
	printTables()
}

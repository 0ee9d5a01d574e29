package bench

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

const (
	workflow = ".github/workflows/ci.yml"
	// compilePipe is the pipe as far as gha-verify.
	compilePipe = "gha-parse " + workflow + " | gha-lock | gha-plan | gha-verify"
)

// formatEventSnapshot returns an event that buildkite-gha, which derives none, can read.
func formatEventSnapshot(payload string) string {
	return `{"provider": "github", "event": "push", "repository": {"owner": "acme", "name": "widgets"},
"ref": "refs/heads/main", "sha": "1111111111111111111111111111111111111111", "actor": "test", "payload": ` + payload + "}"
}

// newJobsCase returns a case whose workflow has those jobs, beside any other files.
func newJobsCase(b *testing.B, jobs string, others ...map[string]string) *benchmarkCase {
	files := map[string]string{workflow: "on: push\njobs:\n" + jobs, "event.json": formatEventSnapshot("{}")}
	for _, extraArgs := range others {
		maps.Copy(files, extraArgs)
	}
	return newBenchmarkCase(b, files)
}

// formatJob returns a job with steps, each a YAML mapping on one line.
func formatJob(id string, steps ...string) string {
	return fmt.Sprintf("  %s:\n    runs-on: ubuntu-latest\n    steps:\n      - %s\n", id, strings.Join(steps, "\n      - "))
}

// generateStrings returns text(i) for each i from 0 to count-1.
func generateStrings(count int, text func(i int) string) []string {
	all := make([]string, count)
	for i := range all {
		all[i] = text(i)
	}
	return all
}

// formatJobChain returns jobs that each need the three before them.
func formatJobChain(count int) string {
	return strings.Join(generateStrings(count, func(i int) string {
		text := formatJob(fmt.Sprint("job", i), fmt.Sprint("run: echo ${{ github.sha }} ", i))
		if i == 0 {
			return text
		}
		needs := generateStrings(min(i, 3), func(distance int) string { return fmt.Sprint("job", i-1-distance) })
		return text + "    needs: [" + strings.Join(needs, ", ") + "]\n"
	}), "")
}

// addPlanCommands adds gha plan and the equivalent pipe, with the event's flags.
func (t *benchmarkCase) addPlanCommands(flags string) *benchmarkCase {
	return t.addCommand(gha, "gha plan "+workflow+" "+flags).addCommand(pipe, strings.Replace(compilePipe, "gha-plan", "gha-plan "+flags, 1))
}

// addRunCommands adds gha run and the equivalent pipe, parsing and planning included.
func (t *benchmarkCase) addRunCommands() *benchmarkCase {
	return t.addCommand(gha, "gha run "+workflow).addCommand(pipe, compilePipe+" | gha-exec")
}

func newTrivialStepsCase(b *testing.B, count int) *benchmarkCase {
	return newJobsCase(b, formatJob("job", slices.Repeat([]string{"run: echo hello"}, count)...)).addRunCommands()
}

// newCorpusCase returns a case with copies of the corpus, and their repositories and workflow files.
func newCorpusCase(b *testing.B, copies int) (t *benchmarkCase, dirs, files []string) {
	repositories, _ := filepath.Glob(filepath.Join(harness.RequireFixtureSet(b, "corpus"), "*__*"))
	t = newJobsCase(b, formatJobChain(1))
	t.maxExitStatus = 1 // not every workflow passes
	for i := range copies {
		for _, repository := range repositories {
			dir := filepath.Join(t.WorkDir, fmt.Sprint(i), filepath.Base(repository))
			t.requireNoError(os.CopyFS(dir, os.DirFS(repository)))
			found, _ := filepath.Glob(filepath.Join(dir, ".github", "workflows", "*.y*ml"))
			dirs, files = append(dirs, dir), append(files, found...)
		}
	}
	return t, dirs, files
}

// createLogScript returns a script that prints megabytes of a compiler's 100-byte lines. The lines have one word in colour if it is set.
func createLogScript(b *testing.B, megabytes int, colour bool) string {
	word := "compiling"
	if colour {
		word = "\x1b[32m" + word + "\x1b[0m"
	}
	block := strings.Join(generateStrings(10_000, func(i int) string {
		return fmt.Sprintf("%-99s\n", fmt.Sprintf("[%06d] %s pkg/module%d/file_%x.go with flags -O2 -Wall: ok in %d ms", i, word, i%97, i*7919, i%413))
	}), "")
	const fileMegabytes = 20
	path := filepath.Join(b.TempDir(), "log")
	if err := os.WriteFile(path, []byte(strings.Repeat(block, fileMegabytes)), 0o666); err != nil {
		b.Fatal(err)
	}
	return "cat" + strings.Repeat(" "+path, megabytes/fileMegabytes)
}

// formatMaskScript returns a script that masks count short secrets.
func formatMaskScript(count int) string {
	return fmt.Sprintf(`for i in {1..%d}; do echo "::add-mask::key-$RANDOM-$i-$RANDOM"; done; `, count)
}

// generateSmallFiles returns files of 1 KiB, a hundred to a directory.
func generateSmallFiles(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		files[fmt.Sprintf("tree/%d/%d.txt", i/100, i)] = fmt.Sprintf("%01024d", i)
	}
	return files
}

// newHashFilesCase moves the files into the workspace and out again, which costs the same however many there are.
func newHashFilesCase(b *testing.B, count int) *benchmarkCase {
	dir := b.TempDir()
	for name, text := range generateSmallFiles(count) {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			b.Fatal(err)
		}
	}
	return newJobsCase(b, formatJob("job", "run: mv "+dir+"/tree .",
		`{run: 'test -n "$SUM" && mv tree `+dir+`', env: {SUM: "${{ hashFiles('tree/**/*.txt') }}"}}`)).addRunCommands()
}

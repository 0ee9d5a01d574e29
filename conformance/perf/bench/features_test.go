package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/harness"
)

const defaultRunnerConfig = "[[runners]]\nruns-on = '*'\nqueue = 'default'\n"

// features are measured at their usual size and at ten times that. N in the description stands for the size.
var features = []struct {
	name, description string
	baseSize          int
	prepare           func(b *testing.B, size int) *benchmarkCase
}{
	{"validate", "Validate the corpus", 1, func(b *testing.B, copies int) *benchmarkCase {
		t, dirs, _ := newCorpusCase(b, copies)
		return t.addCommand(gha, "gha validate --offline", dirs...)
	}},
	{"all-events", "The same under each event, with a profile", 1, func(b *testing.B, copies int) *benchmarkCase {
		t, dirs, _ := newCorpusCase(b, copies)
		return t.addCommand(gha, "gha validate --offline --all-events --profile hosted", dirs...)
	}},
	{"report", "An HTML report on the corpus", 1, func(b *testing.B, copies int) *benchmarkCase {
		t, dirs, _ := newCorpusCase(b, copies)
		return t.addCommand(gha, "gha report --format html", dirs...).addCommand(pipe, "gha-parse", append(dirs, "|", "gha-report", "--format", "html")...)
	}},
	{"plan", "Plan N jobs", 400, func(b *testing.B, n int) *benchmarkCase { return newJobsCase(b, formatJobChain(n)).addPlanCommands("") }},
	{"calls", "Plan N calls of a five-job workflow", 40, func(b *testing.B, n int) *benchmarkCase {
		calls := generateStrings(n, func(i int) string {
			return fmt.Sprintf("  c%d: {uses: ./.github/workflows/called.yml, with: {n: %[1]d}, secrets: inherit}\n", i)
		})
		called := "on: {workflow_call: {inputs: {n: {type: number}}}}\njobs:\n" + formatJobChain(5)
		return newJobsCase(b, strings.Join(calls, ""), map[string]string{".github/workflows/called.yml": called}).addPlanCommands("")
	}},
	{"event", "Plan under an event of N MB", 2, func(b *testing.B, megabytes int) *benchmarkCase {
		commits := generateStrings(megabytes*1000, func(i int) string { return fmt.Sprintf(`{"id": "%040d", "message": "%930s"}`, i, "") })
		event := formatEventSnapshot(`{"commits": [` + strings.Join(commits, ",") + "]}")
		return newJobsCase(b, formatJobChain(3), map[string]string{"event.json": event}).addPlanCommands("--event-path event.json")
	}},
	{"paths", "A path filter on N changed files", 300, func(b *testing.B, n int) *benchmarkCase {
		t := newBenchmarkCase(b, map[string]string{workflow: "on: {push: {paths: ['**/*.txt', '!tree/0/**']}}\njobs:\n" + formatJobChain(3)})
		t.CommitFiles(b, generateSmallFiles(n))
		return t.addPlanCommands("--base HEAD~1")
	}},
	{"lock-cold", "Lock N actions, cold", 10, func(b *testing.B, n int) *benchmarkCase {
		return newActionsCase(b, n).withColdCache().addLockCommands("--update-all")
	}},
	{"lock-warm", "The same, warm", 10, func(b *testing.B, n int) *benchmarkCase {
		return newActionsCase(b, n).withLockfile().addLockCommands("--update-all")
	}},
	{"lock-frozen", "The same, frozen", 10, func(b *testing.B, n int) *benchmarkCase {
		return newActionsCase(b, n).withLockfile().addLockCommands("--frozen --offline")
	}},
	{"against", "Compare the authority of N jobs", 400, func(b *testing.B, n int) *benchmarkCase {
		t := newJobsCase(b, formatJobChain(n))
		t.MustRunShell(t.B, "gha plan > ../old.jsonl")
		return t.addCommand(gha, "gha plan --against ../old.jsonl").addCommand(pipe, compilePipe+" --against ../old.jsonl")
	}},
	{"pipeline", "A Buildkite pipeline of N jobs", 300, func(b *testing.B, n int) *benchmarkCase {
		t := newJobsCase(b, formatJobChain(n))
		t.setConfig("profile = 'self-hosted'\n" + defaultRunnerConfig)
		return t.addCommand(gha, "gha upload --dry-run").addCommand(pipe, compilePipe+" | gha-upload --dry-run")
	}},
	{"jobs", "Run N jobs", 50, func(b *testing.B, n int) *benchmarkCase { return newJobsCase(b, formatJobChain(n)).addRunCommands() }},
	{"deferred", "Run a matrix of N rows from an output", 25, func(b *testing.B, n int) *benchmarkCase {
		return newJobsCase(b, formatJob("list", fmt.Sprintf(`{id: s, run: 'echo "rows=[$(seq -s, %d)]" >> "$GITHUB_OUTPUT"'}`, n))+
			"    outputs: {rows: '${{ steps.s.outputs.rows }}'}\n"+formatJob("rows", "run: echo ${{ matrix.n }}")+
			"    needs: list\n    strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.rows) }}'}}\n").addRunCommands()
	}},
	{"steps", "Run N trivial steps", 1000, newTrivialStepsCase},
	{"step-files", "N steps that each set an output, a variable and a summary", 100, func(b *testing.B, n int) *benchmarkCase {
		return newJobsCase(b, formatJob("job", generateStrings(n, func(i int) string {
			return fmt.Sprintf(`{id: s%d, run: 'echo o=1 >> $GITHUB_OUTPUT; echo V=%[1]d >> $GITHUB_ENV; echo done >> $GITHUB_STEP_SUMMARY'}`, i)
		})...)).addRunCommands()
	}},
	{"composite", "N uses of a composite action", 100, func(b *testing.B, n int) *benchmarkCase {
		action := "inputs: {who: {}}\nruns: {using: composite, steps: [{shell: bash, run: 'echo ${{ inputs.who }}'}]}\n"
		return newJobsCase(b, formatJob("job", slices.Repeat([]string{"{uses: $/greet, with: {who: you}}"}, n)...), map[string]string{"greet/action.yml": action}).addRunCommands()
	}},
	{"javascript", "N jobs of a remote JavaScript action", 10, func(b *testing.B, n int) *benchmarkCase {
		harness.RequireProgram(b, "node")
		return newActionsCase(b, n).withLockfile().addRunCommands()
	}},
	{"checkout", "Check out N files", 1000, func(b *testing.B, n int) *benchmarkCase {
		return newJobsCase(b, formatJob("job", "uses: actions/checkout@v4", "run: test -f tree/0/0.txt"), generateSmallFiles(n)).addRunCommands()
	}},
	{"hashFiles", "`hashFiles`, N files", 10_000, newHashFilesCase},
	{"log", "N MB of log", 200, func(b *testing.B, megabytes int) *benchmarkCase {
		return newScriptCase(b, createLogScript(b, megabytes, false))
	}},
	{"colour", "N MB of log in colour, with 100 masks", 20, func(b *testing.B, megabytes int) *benchmarkCase {
		return newScriptCase(b, formatMaskScript(100)+createLogScript(b, megabytes, true))
	}},
	{"masks", "20 MB of log with N masks", 100, func(b *testing.B, n int) *benchmarkCase {
		return newScriptCase(b, formatMaskScript(n)+createLogScript(b, 20, false))
	}},
	{"matcher", "N MB of log under a problem matcher", 20, func(b *testing.B, megabytes int) *benchmarkCase {
		const matcher = `{"problemMatcher":[{"owner":"cc","pattern":[{"regexp":"^(.*):([0-9]+):.(warning|error):.(.*)$","file":1,"line":2,"severity":3,"message":4}]}]}`
		return newScriptCase(b, "echo '"+matcher+"' > m.json; echo ::add-matcher::m.json; "+createLogScript(b, megabytes, false))
	}},
	{"line", "One line of N MB", 20, func(b *testing.B, megabytes int) *benchmarkCase {
		return newScriptCase(b, createLogScript(b, megabytes, false)+` | tr -d '\n'`)
	}},
}

func newScriptCase(b *testing.B, text string) *benchmarkCase {
	return newJobsCase(b, formatJob("job", "run: "+text)).addRunCommands()
}

func BenchmarkFeatures(b *testing.B) {
	for _, feature := range features {
		runOnce(b, feature.name, func(b *testing.B) {
			base := feature.prepare(b, feature.baseSize).measure(time.Second)
			large := feature.prepare(b, 10*feature.baseSize).measure(time.Second)
			description := strings.TrimSpace(strings.Replace(" "+feature.description, " N ", " "+formatThousands(feature.baseSize)+" ", 1))
			featureTable.addRow(description, base[gha].String(), large[gha].String(), base[pipe].String(), large[pipe].String())
		})
	}
}

func formatThousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%d,%03d", n/1000, n%1000)
}

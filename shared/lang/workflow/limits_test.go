package workflow_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

const oneJob = "on: push\njobs:\n  a:\n    runs-on: linux\n    steps: [{run: make}]\n"

// repeatNumbered repeats a format, giving it a number from 1 and the one before.
func repeatNumbered(count int, format string) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, format, i+1, i)
	}
	return b.String()
}

func generateJobChain(count int) string {
	return "on: push\njobs:\n  j0: {runs-on: linux, steps: [{run: make}]}\n" +
		repeatNumbered(count-1, "  j%[1]d:\n    needs: j%[2]d\n    runs-on: linux\n    steps:\n      - run: echo %[1]d ${{ github.sha }}\n")
}

func TestLimits(t *testing.T) {
	const axis = oneJob + "    strategy:\n      matrix:\n        v0: &v0 [a]\n"
	for name, c := range map[string]struct{ text, expected string }{
		"largest file":        {oneJob + "#" + strings.Repeat("x", workflow.MaxFileBytes-len(oneJob)-1), ""},
		"larger file":         {oneJob + "#" + strings.Repeat("x", workflow.MaxFileBytes), "file-too-large"},
		"alias blow-up":       {axis + repeatNumbered(40, "        v%[1]d: &v%[1]d [*v%[2]d, *v%[2]d, *v%[2]d]\n"), "file-too-large"},
		"long text aliased":   {axis + "        t: [&t " + strings.Repeat("x", 1<<19) + strings.Repeat(", *t", 1000) + "]", "file-too-large"},
		"deep through alias":  {axis + repeatNumbered(60, "        v%[1]d: &v%[1]d [*v%[2]d]\n"), "too-deep"},
		"deepest":             {axis + "        d: " + strings.Repeat("[", 45) + strings.Repeat("]", 45), ""},
		"one level deeper":    {axis + "        d: " + strings.Repeat("[", 46) + strings.Repeat("]", 46), "too-deep"},
		"deep flow":           {strings.Repeat("[", 100_000), "too-deep"},
		"deep block":          {strings.Repeat("- ", 100_000), "too-deep"},
		"dense flow":          {axis + "        d: [" + strings.Repeat("a,", 500_000) + "]", "file-too-large"},
		"dense flow as a key": {"{" + strings.Repeat("a,", 500_000), "file-too-large"},
		"commas in a script":  {oneJob + "    env:\n      A: " + strings.Repeat("a,", 200_000), ""},
		"dense block":         {strings.Repeat("-\n", 250_000), "file-too-large"},
		"deep expression":     {oneJob + "    if: " + strings.Repeat("(", 20_000), "expression-syntax"},
		"long expression":     {oneJob + "    if: " + strings.Repeat("a", 100_000), "expression-too-long"},
		"long text":           {oneJob + "    name: ${{ 1 }}" + strings.Repeat("{", 11_000), "expression-too-long"},
		"many expressions":    {oneJob + "    name: " + strings.Repeat("${{ 1 }}", 255), "expression-too-long"},
		"most jobs":           {generateJobChain(workflow.MaxJobs), ""},
		"more jobs":           {generateJobChain(workflow.MaxJobs + 1), "too-many-jobs"},
		"many errors":         {oneJob + repeatNumbered(20_000, "    k%d: %d\n"), "too-many-errors"},
		"many unknown jobs":   {strings.ReplaceAll(generateJobChain(workflow.MaxJobs), "needs: j", "needs: x"), "too-many-errors"},
		"many tight #":        {oneJob + "    env:\n" + repeatNumbered(20_000, "      k%d: '%d'#\n"), "yaml-syntax"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, diagnostics := workflow.Parse(diag.File{Path: "ci.yml", Text: c.text})
			runtime.ReadMemStats(&after)
			actual := ""
			if len(diagnostics) > 0 {
				actual = diagnostics[len(diagnostics)-1].Code
			}
			if actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
			if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; allocated > 100 {
				t.Errorf("allocated %d MiB", allocated)
			}
		})
	}
}

func BenchmarkThousandJobs(b *testing.B) {
	file := diag.File{Text: generateJobChain(1000)}
	b.ReportAllocs()
	for b.Loop() {
		workflow.Parse(file)
	}
}

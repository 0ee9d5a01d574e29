package secretmigratecmd

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/gha-project/gha/shared/app/secretmigrate"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/lang/diag"
)

// A statusLine shows progress, on a terminal only.
type statusLine struct {
	env       *cli.Env
	isEnabled bool
	mu        sync.Mutex
}

func (l *statusLine) showText(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isEnabled {
		fmt.Fprint(l.env.Stderr, "\r\x1b[K", text)
	}
}

func (l *statusLine) showProgress(operation string, done, total int) {
	const width = 20
	bar := strings.Repeat("=", width*done/total)
	l.showText(fmt.Sprintf("%-9s [%-*s] %d/%d", operation, width, bar, done, total))
}

func (l *statusLine) reportRateLimit(host string, delay time.Duration) {
	if delay >= time.Second {
		l.showText("")
		l.env.Logf("waiting %v for the rate limit of %s", delay.Round(time.Second), host)
	}
}

// nextSteps holds the suggested next step after each intermediate outcome.
var nextSteps = map[secretmigrate.Outcome]string{
	secretmigrate.Prepared:   "review the workflows, commit them to the default branch, then run `gha-secret-migrate run --wait`",
	secretmigrate.Dispatched: "`gha-secret-migrate status` shows when the secrets have arrived",
	secretmigrate.Migrated:   "delete the workflows that have run",
}

// reportResults describes the results on stderr and, unless that is a terminal, writes them to stdout.
func reportResults(env *cli.Env, results []*secretmigrate.Result) error {
	stderr, counts := bufio.NewWriter(env.Stderr), map[secretmigrate.Outcome]int{}
	for _, result := range results {
		printResult(stderr, result)
		counts[result.Outcome]++
	}
	_ = stderr.Flush() // a failure to write to stderr cannot be reported

	var failure error
	var summary, steps []string
	for _, outcome := range slices.Sorted(maps.Keys(counts)) {
		summary = append(summary, fmt.Sprintf("%d %s", counts[outcome], outcome))
		if !outcome.IsSuccess() {
			failure = cli.ErrReported
		} else if step := nextSteps[outcome]; step != "" {
			steps = append(steps, step)
		}
	}
	if len(results) > 1 {
		env.Logf("%d repositories: %s", len(results), strings.Join(summary, ", "))
	}
	for _, step := range steps {
		env.Logf("next: %s", step)
	}
	if cli.IsTerminal(env.Stdout) {
		return failure
	}
	out := json.NewEncoder(env.Stdout)
	for _, result := range results {
		if err := out.Encode(result); err != nil {
			return err
		}
	}
	return failure
}

func printResult(w io.Writer, r *secretmigrate.Result) {
	fmt.Fprintf(w, "%s: %s\n", diag.ToPrintable(cmp.Or(r.Repository, r.Dir, "(unnamed)")), r.Outcome)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	printRow := func(cells ...string) {
		for i := range cells {
			cells[i] = diag.ToPrintable(cells[i])
		}
		fmt.Fprintf(table, "  %s\n", strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	for _, secret := range r.Names {
		printRow(string(secret.State), secret.Key, strings.TrimSpace(string(secret.Level)+" "+secret.Environment))
	}
	for _, file := range r.Files {
		printRow(cmp.Or(string(file.Outcome), "not run"), strings.TrimSpace(file.Path+" "+file.RunURL))
	}
	for _, warning := range r.Warnings {
		printRow("warning: " + warning)
	}
	if r.Error != "" {
		printRow("error: " + r.Error)
	}
	if r.Hint != "" {
		printRow("hint: " + r.Hint)
	}
	_ = table.Flush() // w is a buffer
}

package render

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/lang/diag"
)

type textWriter struct {
	out io.Writer
	Options
}

var statusColors = [...]string{"1;32", "1;33", "1;36", "1;31"}

func (t *textWriter) colorize(sgr, s string) string {
	if !t.Color {
		return s
	}
	return "\x1b[" + sgr + "m" + s + "\x1b[0m"
}

// writeReport writes the summary last, so that it stays visible in a terminal.
func (t *textWriter) writeReport(r *report.Report) {
	if t.Details {
		for _, repository := range r.Repositories {
			for _, w := range repository.Workflows {
				t.writeWorkflow(w)
			}
		}
	}
	if len(r.Repositories) > 1 {
		t.writeTable(buildRepositoryTable(r, math.MaxInt))
		for _, access := range buildAccessTables(r) {
			t.writeTable(access)
		}
	}
	for _, section := range causeSections {
		t.writeCauses(r, section.effect, section.title)
	}
	fmt.Fprintf(t.out, "%s\n  %s\n\n", t.colorize("1", "Not checked"), strings.Join(r.NotChecked, "\n  "))
	fmt.Fprintln(t.out, t.colorize("1", diag.ToPrintable(formatHeadline(r))))
	t.writeRows(buildSummaryTable(r))
}

func (t *textWriter) writeCauses(r *report.Report, effect report.Status, title string) {
	causes := selectCauses(r, effect)
	if len(causes) == 0 {
		return
	}
	fmt.Fprintln(t.out, t.colorize(statusColors[effect.GetRank()], title))
	for _, c := range causes {
		counts := formatCount(c.Workflows, "workflow", "workflows") + " in " + formatCount(c.Repositories, "repository", "repositories")
		if effect == report.Blocked {
			counts = fmt.Sprintf("unblocks %d; %s", c.UnblockedRepositories, counts)
		}
		fmt.Fprintf(t.out, "  %s [%s]: %s\n", t.colorize("1", c.Title), diag.ToPrintable(c.Code), counts)
		if subjects := formatPlainCell(newSubjectsCell(c)); subjects != "" {
			fmt.Fprintf(t.out, "    %s\n", subjects)
		}
		fmt.Fprintf(t.out, "    %s %s\n", t.colorize("1;36", "help:"), c.Help)
	}
	fmt.Fprintln(t.out)
}

func (t *textWriter) writeWorkflow(w *report.Workflow) {
	fmt.Fprintf(t.out, "%s: %s\n", t.colorize("1", diag.ToPrintable(w.Path)), t.colorize(statusColors[w.Status.GetRank()], getStatusLabel(w.Status)))
	for _, f := range w.Findings {
		for line := range strings.Lines(formatFinding(f, t.Color)) {
			fmt.Fprint(t.out, "  ", line)
		}
	}
	for _, job := range w.Jobs {
		for i, access := range buildAccessCells(job) {
			if len(access.names) > 0 {
				fmt.Fprintf(t.out, "  job %s %s %s\n", diag.ToPrintable(job.Node), [...]string{"reads", "has", "runs"}[i], formatPlainCell(access))
			}
		}
	}
	if len(w.Runs) > 0 {
		t.writeRows(buildRunTable(w))
	}
	fmt.Fprintln(t.out)
}

// formatFinding renders f with the severity of its effect.
func formatFinding(f *report.Finding, color bool) string {
	d := f.Diagnostic
	d.Severity = getSeverity(f.Effect)
	return d.Render(color)
}

func getSeverity(effect report.Status) diag.Severity {
	return [...]diag.Severity{diag.Note, diag.Warning, diag.Warning, diag.Error}[effect.GetRank()]
}

func formatPlainCell(c cell) string {
	return strings.TrimSpace(diag.ToPrintable(strings.Join(c.names, ", ")) + " " + c.text)
}

func (t *textWriter) writeTable(section *table) {
	if len(section.rows) > 0 {
		fmt.Fprintln(t.out, t.colorize("1", section.title))
		t.writeRows(section)
		fmt.Fprintln(t.out)
	}
}

// maxColumnWidth limits the padding that one long name adds to every other row.
const maxColumnWidth = 60

func (t *textWriter) writeRows(section *table) {
	header, widths := make([]cell, len(section.header)), make([]int, len(section.header))
	for i, title := range section.header {
		header[i] = cell{text: title, isNumber: section.rows[0][i].isNumber}
	}
	rows := append([][]cell{header}, section.rows...)
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], min(maxColumnWidth, utf8.RuneCountInString(formatPlainCell(c))))
		}
	}
	for _, row := range rows {
		line := make([]string, len(row))
		for i, c := range row {
			width := -widths[i] // a negative width pads on the right
			if c.isNumber {
				width = widths[i]
			}
			line[i] = fmt.Sprintf("%*s", width, formatPlainCell(c))
		}
		fmt.Fprintln(t.out, "  "+strings.Join(line, "  "))
	}
	if section.omittedRows > 0 {
		fmt.Fprintf(t.out, "  and %d more\n", section.omittedRows)
	}
}

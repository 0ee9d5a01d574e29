// Package render writes a report as text, Markdown, JSON, SARIF or HTML.
//
// Text from a user's file is never interpreted as markup in any of them. No template
// package is used: it would add to the start-up and the size of every gha command.
package render

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/app/report"
)

// Options apply to the text and Markdown formats.
type Options struct {
	Color bool
	// Details lists each workflow's findings, and not only each repository's counts.
	Details bool
}

// Write writes r in a format: text, markdown, json, sarif or html.
func Write(w io.Writer, r *report.Report, format string, opts Options) (err error) {
	out := bufio.NewWriter(w) // Flush returns the first write error
	switch format {
	case "text":
		(&textWriter{out, opts}).writeReport(r)
	case "markdown":
		_, err = out.WriteString(formatMarkdown(r, opts))
	case "json":
		err = encodeJSON(out, r)
	case "sarif":
		err = encodeJSON(out, buildSARIF(r))
	case "html":
		err = writePage(out, r)
	default:
		err = fmt.Errorf("unknown report format %q", format)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func encodeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// A table is a section that both the text and the Markdown format can render.
type table struct {
	title       string
	header      []string
	rows        [][]cell
	omittedRows int
}

// A cell has trusted text, and names from users' files, which must be escaped.
type cell struct {
	text     string
	names    []string
	isNumber bool
}

func newTextCell(format string, args ...any) cell { return cell{text: fmt.Sprintf(format, args...)} }
func newNamesCell(list ...string) cell            { return cell{names: list} }
func newNumberCell(n int) cell                    { return cell{text: fmt.Sprint(n), isNumber: true} }

func (t *table) addRow(limit int, row ...cell) {
	if len(t.rows) < limit {
		t.rows = append(t.rows, row)
	} else {
		t.omittedRows++
	}
}

var statusLabels = [...]string{"ready", "needs setup", "unchecked", "blocked"}

func getStatusLabel(s report.Status) string { return statusLabels[s.GetRank()] }

func formatCount(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", n, plural)
}

func formatHeadline(r *report.Report) string {
	return fmt.Sprintf("%s in %s, for %s agents", formatCount(r.Summary.Workflows.GetTotal(), "workflow", "workflows"),
		formatCount(len(r.Repositories), "repository", "repositories"), r.Profile)
}

var statusHeader = [...]string{"", "Ready", "Setup", "Unchecked", "Blocked"}

func buildStatusRow(first cell, counts report.StatusCounts) []cell {
	row := []cell{first}
	for _, status := range report.Statuses {
		row = append(row, newNumberCell(counts[status]))
	}
	return row
}

func buildSummaryTable(r *report.Report) *table {
	return &table{header: statusHeader[:], rows: [][]cell{
		buildStatusRow(newTextCell("Repositories"), r.Summary.Repositories), buildStatusRow(newTextCell("Workflows"), r.Summary.Workflows),
	}}
}

func buildRepositoryTable(r *report.Report, limit int) *table {
	t := &table{title: "Workflows by repository", header: append([]string{"Repository"}, statusHeader[1:]...)}
	for _, status := range report.Statuses {
		for _, repository := range r.Repositories {
			if repository.Status == status {
				t.addRow(limit, buildStatusRow(newNamesCell(repository.Name), repository.Counts)...)
			}
		}
	}
	return t
}

// causeSections are the effects that get a section, with its title.
var causeSections = [...]struct {
	effect report.Status
	title  string
}{
	{report.Blocked, "Blockers, by the repositories that each alone blocks"},
	{report.Setup, "Setup"}, {report.Unchecked, "Unchecked"}, {report.Ready, "Notes"},
}

func selectCauses(r *report.Report, effect report.Status) []*report.Cause {
	return slices.DeleteFunc(slices.Clone(r.Causes), func(c *report.Cause) bool { return c.Effect != effect })
}

// newSubjectsCell returns the most common subjects of a cause, and the count of the others.
func newSubjectsCell(c *report.Cause) cell {
	const maxSubjects = 4
	var all cell
	for _, subject := range c.Subjects[:min(maxSubjects, len(c.Subjects))] {
		all.names = append(all.names, subject.Name)
	}
	if more := len(c.Subjects) - maxSubjects; more > 0 {
		all.text = fmt.Sprintf("and %d more", more)
	}
	return all
}

func buildAccessTables(r *report.Report) []*table {
	const limit = 10
	buildUsageTable := func(title, nameHeader string, list []*report.Usage) *table {
		t := &table{title: title, header: []string{nameHeader, "Jobs", "Repositories"}}
		for _, u := range list {
			t.addRow(limit, newNamesCell(u.Name), newNumberCell(u.Jobs), newNumberCell(u.Repositories))
		}
		return t
	}
	actions := buildUsageTable("Third-party actions", "Action", r.Access.Actions)
	actions.header = append(actions.header, "Unpinned", "Unpinned, with a credential")
	for i := range actions.rows {
		actions.rows[i] = append(actions.rows[i], newNumberCell(r.Access.Actions[i].Unpinned), newNumberCell(r.Access.Actions[i].Exposed))
	}
	return []*table{buildUsageTable("Secrets", "Secret", r.Access.Secrets), buildUsageTable("Token scopes and OIDC", "Scope", r.Access.Scopes), actions}
}

// buildAccessCells returns a job's secrets, its scopes, and its third-party actions with their pins.
func buildAccessCells(job *report.Job) [3]cell {
	var actions []string
	for _, a := range job.Actions {
		name := strings.TrimSuffix(a.Name+"@"+a.Ref, "@")
		switch {
		case !a.ThirdParty:
		case a.Pinned:
			actions = append(actions, name)
		case a.Commit != "":
			actions = append(actions, fmt.Sprintf("%s (unpinned, now %.12s)", name, a.Commit))
		default:
			actions = append(actions, name+" (unpinned)")
		}
	}
	return [3]cell{newNamesCell(job.Secrets...), newNamesCell(job.ListScopes()...), newNamesCell(actions...)}
}

func buildRunTable(w *report.Workflow) *table {
	t := &table{header: []string{"Job", "Result", "Reason", "Time"}}
	for _, run := range w.Runs {
		duration := cell{text: (time.Duration(run.DurationMS) * time.Millisecond).String(), isNumber: true}
		t.rows = append(t.rows, []cell{newNamesCell(run.Name), newNamesCell(string(run.Result)), newNamesCell(string(run.Reason)), duration})
	}
	return t
}

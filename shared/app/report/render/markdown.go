package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/lang/diag"
)

const (
	// maxMarkdownBytes fits a GitHub comment, whose limit is lower than that of a Buildkite annotation.
	maxMarkdownBytes = 65_000
	// Mermaid rejects a larger graph by default.
	maxEdges, maxGraphBytes = 500, 50_000
	maxNameLength           = 200
)

// A document accepts whole blocks up to maxMarkdownBytes. Users' text appears only in
// code spans and fences, where nothing is markup, a link, a mention or an emoji.
type document struct {
	strings.Builder
	omittedCount int
}

func (d *document) canFit(block string) bool { return d.Len()+len(block) <= maxMarkdownBytes }

func (d *document) addBlock(block string) {
	if d.canFit(block) {
		d.WriteString(block)
	} else {
		d.omittedCount++
	}
}

func formatMarkdown(r *report.Report, opts Options) string {
	var d document
	d.addBlock("## Readiness for Buildkite\n\n" + formatHeadline(r) + ".\n\n" + formatMarkdownTable(buildSummaryTable(r)))
	d.addBlock("Not checked:\n\n- " + strings.Join(r.NotChecked, "\n- ") + "\n\n")
	for _, section := range causeSections {
		d.addBlock(formatMarkdownTable(buildCauseTable(r, section.effect, section.title)))
	}
	if len(r.Repositories) > 1 {
		for _, t := range append(buildAccessTables(r), buildRepositoryTable(r, 300)) {
			d.addBlock(formatMarkdownTable(t))
		}
	}
	for _, repository := range r.Repositories {
		for _, w := range repository.Workflows {
			if opts.Details {
				d.writeWorkflow(w)
			}
		}
	}
	if d.omittedCount > 0 {
		fmt.Fprintf(&d, "Omitted for size: %s. The HTML report has everything.\n", formatCount(d.omittedCount, "section", "sections"))
	}
	return d.String()
}

func buildCauseTable(r *report.Report, effect report.Status, title string) *table {
	t := &table{title: title, header: []string{"Cause", "Code", "Repositories", "Workflows", "Subjects", "Suggested fix"}}
	if effect == report.Blocked {
		t.header = append([]string{"Unblocks"}, t.header...)
	}
	for _, c := range selectCauses(r, effect) {
		row := []cell{newNumberCell(c.UnblockedRepositories), newTextCell("%s", c.Title), newNamesCell(c.Code), newNumberCell(c.Repositories), newNumberCell(c.Workflows), newSubjectsCell(c), newTextCell("%s", c.Help)}
		t.rows = append(t.rows, row[len(row)-len(t.header):])
	}
	return t
}

// writeWorkflow adds only the heading, which has the status, if the details do not fit.
func (d *document) writeWorkflow(w *report.Workflow) {
	heading := fmt.Sprintf("### %s: %s\n\n", formatCodeSpan(w.Path), getStatusLabel(w.Status))
	var findings strings.Builder
	for _, f := range w.Findings {
		findings.WriteString(formatFinding(f, false))
	}
	jobs := &table{header: []string{"Job", "Secrets", "Token and OIDC", "Third-party actions"}}
	for _, job := range w.Jobs {
		if access := buildAccessCells(job); len(access[0].names)+len(access[1].names)+len(access[2].names) > 0 {
			jobs.rows = append(jobs.rows, append([]cell{newNamesCell(job.Node)}, access[:]...))
		}
	}
	section := heading + formatCodeFence("text", findings.String()) + formatCodeFence("mermaid", formatMermaidGraph(w)) + formatMarkdownTable(jobs) + formatMarkdownTable(buildRunTable(w))
	if !d.canFit(section) && d.canFit(heading) {
		d.WriteString(heading)
	}
	d.addBlock(section)
}

func formatMarkdownTable(t *table) string {
	if len(t.rows) == 0 {
		return ""
	}
	var b strings.Builder
	if t.title != "" {
		b.WriteString("### " + t.title + "\n\n")
	}
	b.WriteString("| " + strings.Join(t.header, " | ") + " |\n|")
	for _, c := range t.rows[0] {
		if c.isNumber {
			b.WriteString(" ---: |")
		} else {
			b.WriteString(" --- |")
		}
	}
	for _, row := range t.rows {
		b.WriteString("\n|")
		for _, c := range row {
			spans := make([]string, len(c.names))
			for i, name := range c.names {
				spans[i] = formatCodeSpan(name)
			}
			b.WriteString(" " + strings.TrimSpace(strings.Join(spans, ", ")+" "+c.text) + " |")
		}
	}
	if t.omittedRows > 0 {
		fmt.Fprintf(&b, "\n\nAnd %d more.", t.omittedRows)
	}
	return b.String() + "\n\n"
}

// formatCodeSpan returns name as a code span. Renderers differ on a | in a code span in a table, so it is replaced by ¦.
func formatCodeSpan(name string) string {
	name = strings.ReplaceAll(fmt.Sprintf("%.*s", maxNameLength, diag.ToPrintable(name)), "|", "¦")
	ticks := buildBacktickRun(name, 1)
	if len(ticks) > 1 || name == "" || strings.HasSuffix(name, `\`) {
		name = " " + name + " "
	}
	return ticks + name + ticks
}

func formatCodeFence(language, body string) string {
	if body == "" {
		return ""
	}
	ticks := buildBacktickRun(body, 3)
	return ticks + language + "\n" + body + ticks + "\n\n"
}

// buildBacktickRun returns a run of backticks that is longer than any in text.
func buildBacktickRun(text string, minLength int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		minLength = max(minLength, len(run)+1)
	}
	return strings.Repeat("`", minLength)
}

var strokeColors = [...]string{"#2da44e", "#bf8700", "#8c959f", "#cf222e"}

// formatMermaidGraph returns the job graph. Node IDs are generated, because a job can have the name of a keyword such as "end".
func formatMermaidGraph(w *report.Workflow) string {
	var b strings.Builder
	index, edges := map[string]int{}, 0
	b.WriteString("flowchart LR\n")
	for i, node := range w.Graph {
		index[node.ID] = i
		note := getStatusLabel(node.Status)
		if node.Result != "" {
			note = string(node.Result)
		}
		fmt.Fprintf(&b, "  n%d[\"%s<br>%s\"]\n", i, escapeMermaidText(node.ID), escapeMermaidText(note))
		fmt.Fprintf(&b, "  style n%d stroke:%s,stroke-width:2px\n", i, strokeColors[node.Status.GetRank()])
	}
	for i, node := range w.Graph {
		for _, need := range node.Needs {
			fmt.Fprintf(&b, "  n%d --> n%d\n", index[need], i)
			edges++
		}
	}
	if len(w.Graph) < 2 || edges > maxEdges || b.Len() > maxGraphBytes {
		return ""
	}
	return b.String()
}

// escapeMermaidText replaces every character except letters, digits, spaces and hyphens with an entity code.
func escapeMermaidText(text string) string {
	var b strings.Builder
	for _, r := range diag.ToPrintable(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == ' ' || r == '-' {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}

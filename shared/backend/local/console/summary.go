package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/model/stream"
)

// Limits of the summary, unless the console is verbose.
const (
	maxJobs         = 40
	maxDetailedJobs = 10 // jobs with their last lines, annotations and summaries
	maxAnnotations  = 10 // of each job
	maxColumns      = 240
	tailLines       = 12
)

// A resultStyle is how one kind of result is displayed.
type resultStyle struct {
	mark  cell
	label string
}

var (
	styleFailed    = resultStyle{cell{red, "✗"}, "failed"}
	styleCancelled = resultStyle{cell{yellow, "⊘"}, "cancelled"}
	styleTolerated = resultStyle{cell{yellow, "!"}, "allowed to fail"}
	styleNotRun    = resultStyle{cell{yellow, "-"}, "not run"}
	styleSucceeded = resultStyle{cell{green, "✓"}, "succeeded"}
	styleSkipped   = resultStyle{cell{dim, "-"}, "skipped"}

	// stylesByPriority has the most important style first.
	stylesByPriority = [...]resultStyle{styleFailed, styleCancelled, styleTolerated, styleNotRun, styleSucceeded, styleSkipped}
)

func getStyle(r *stream.Result) resultStyle {
	switch {
	case r.Tolerated:
		return styleTolerated
	case r.Reason == stream.ReasonNotRun:
		return styleNotRun
	case r.Result == stream.Success:
		return styleSucceeded
	case r.Result == stream.Skipped:
		return styleSkipped
	case r.Result == stream.Cancelled:
		return styleCancelled
	}
	return styleFailed
}

func (c *Console) formatMark(r *stream.Result) string {
	mark := getStyle(r).mark
	return c.colorize(mark.color, mark.text)
}

// formatElapsed is a job's duration, or "" if it never started.
func formatElapsed(r *stream.Result) string {
	if r.Started.IsZero() && r.DurationMS == 0 {
		return ""
	}
	return formatDuration(time.Duration(r.DurationMS) * time.Millisecond)
}

// explainResult returns one line with the job's status and its cause, or "" for a success.
func explainResult(r *stream.Result) string {
	if getStyle(r) == styleSucceeded {
		return ""
	}
	text := getStyle(r).label
	if r.Step != "" {
		text += ` at "` + toSingleLine(r.Step) + `"`
	}
	cause := toSingleLine(r.Message)
	if cause == "" && r.ExitCode != 0 {
		cause = fmt.Sprint("exit code ", r.ExitCode)
	}
	cause = cmp.Or(cause, describeReason(r.Reason))
	if cause != "" {
		text += ": " + cause
	}
	return text
}

func describeReason(reason stream.Reason) string {
	switch reason {
	case stream.ReasonCompleted, stream.ReasonStepFailed, stream.ReasonNotRun:
		return ""
	case stream.ReasonCondition:
		return "the job's condition is false"
	case stream.ReasonEmptyMatrix:
		return "the job's matrix has no rows"
	case stream.ReasonFailFast:
		return "another matrix row failed"
	}
	return string(reason)
}

// formatFinalStatus returns the last line of a job's log.
func formatFinalStatus(r *stream.Result) string {
	text := "job " + cmp.Or(explainResult(r), styleSucceeded.label)
	if elapsed := formatElapsed(r); elapsed != "" {
		text += " (" + elapsed + ")"
	}
	return text
}

// formatCounts counts the jobs in each state, as in "2 running, 1 failed".
func (c *Console) formatCounts() string {
	counts := map[string]int{}
	for _, j := range c.jobs {
		switch {
		case j.result != nil:
			counts[getStyle(j.result).label]++
		case !j.started.IsZero() && c.closed:
			counts["unfinished"]++
		case !j.started.IsZero():
			counts["running"]++
		case !c.closed: // at the end, a job that still waits has been replaced by its rows
			counts["waiting"]++
		}
	}
	labels := []string{"running", "waiting", "unfinished"}
	for _, a := range stylesByPriority {
		labels = append(labels, a.label)
	}
	var parts []string
	for _, label := range labels {
		if counts[label] > 0 {
			parts = append(parts, fmt.Sprint(counts[label], " ", label))
		}
	}
	return strings.Join(parts, ", ")
}

// getSummaryPriority ranks a finished job. It is 0 for a job with nothing to report.
func (j *job) getSummaryPriority() int {
	priority := 2 * max(0, slices.Index(stylesByPriority[:], styleSucceeded)-slices.Index(stylesByPriority[:], getStyle(j.result)))
	if len(j.annotations)+len(j.summaries) > 0 || j.result.Workspace != "" || j.result.EnvironmentURL != "" {
		priority++
	}
	return priority
}

// writeSummary writes the details first, so that the table of results remains visible.
func (c *Console) writeSummary() {
	finished := slices.DeleteFunc(slices.Clone(c.jobs), func(j *job) bool { return j.result == nil })
	if len(finished) == 0 {
		return
	}
	listed := finished
	if len(finished) > maxJobs && !c.opts.Verbose {
		reportable := slices.DeleteFunc(slices.Clone(finished), func(j *job) bool { return j.getSummaryPriority() == 0 })
		listed = selectTopJobs(reportable, maxJobs, (*job).getSummaryPriority)
	}
	lines := slices.Concat(c.formatDetails(listed), []string{""}, c.formatTable(listed))
	if remainder := len(finished) - len(listed); remainder > 0 && len(listed) > 0 {
		lines = append(lines, c.colorize(dim, "  … and "+formatCount(remainder, "more job")))
	}
	if len(listed) > 0 {
		lines = append(lines, "")
	}
	color := green
	if slices.ContainsFunc(finished, func(j *job) bool { return j.result.FailsRun() }) {
		color = red
	}
	lines = append(lines, c.colorize(bold+color, c.formatCounts())+c.colorize(dim, " in "+formatDuration(time.Since(c.started))))
	for _, line := range lines {
		c.screen.pending = append(c.screen.pending, strings.TrimRight(line, " ")+"\n"...)
	}
}

func (c *Console) formatTable(jobs []*job) []string {
	nameWidth := 0
	for _, j := range jobs {
		nameWidth = max(nameWidth, min(measureWidth(j.name), 48))
	}
	var rows []string
	for _, j := range jobs {
		r := j.result
		remainder := strings.TrimRight(fmt.Sprintf(" %7s  %s", formatElapsed(r), c.truncateLine(explainResult(r))), " ")
		rows = append(rows, c.formatMark(r)+" "+padRight(j.name, nameWidth)+c.colorize(dim, remainder))
		if r.EnvironmentURL != "" {
			rows = append(rows, "  environment: "+toSingleLine(r.EnvironmentURL))
		}
		if r.Workspace != "" {
			rows = append(rows, "  workspace: "+toSingleLine(r.Workspace))
		}
	}
	return rows
}

func (c *Console) formatDetails(jobs []*job) []string {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return len(j.formatDetails()) == 0 })
	shown := jobs
	if !c.opts.Verbose {
		shown = selectTopJobs(jobs, maxDetailedJobs, (*job).getSummaryPriority)
	}
	var lines []string
	for _, j := range shown {
		lines = append(lines, "", c.formatMark(j.result)+" "+c.colorize(bold, j.name))
		for _, line := range j.formatDetails() {
			lines = append(lines, "  "+line)
		}
	}
	if remainder := len(jobs) - len(shown); remainder > 0 {
		lines = append(lines, "", c.colorize(dim, "… and the details of "+formatCount(remainder, "more job")))
	}
	return lines
}

// formatDetails returns the failing step's last lines, the annotations, errors first, and the step summaries.
// It leaves out an annotation that those lines, another annotation or the table already show.
func (j *job) formatDetails() []string {
	c := j.console
	var lines, annotations []string
	shown := map[string]bool{c.formatAnnotation(joblog.Annotation{Level: joblog.Error}, c.truncateLine(toSingleLine(j.result.Message))): true}
	if j.failedStep != nil && (j.result.Result == stream.Failure || j.result.Reason == stream.ReasonTimeout) {
		last := j.failedStep.getLastLines(tailLines)
		lines = c.formatQuote(`last lines of "`+toSingleLine(j.failedStep.Name)+`"`, last)
		for _, line := range last {
			shown[c.truncateLine(line)] = true
		}
	}
	for _, level := range []joblog.Level{joblog.Error, joblog.Warning, joblog.Notice} {
		for _, a := range j.annotations {
			if a.Level != level || shown[a.Source] {
				continue
			}
			if text := c.formatAnnotation(a, c.truncateLine(toSingleLine(a.Message))); !shown[text] {
				shown[text] = true
				annotations = append(annotations, text)
			}
		}
	}
	return slices.Concat(lines, c.truncateLines(annotations, maxAnnotations, "annotation"), c.formatQuote("summary", j.summaries))
}

// formatQuote returns lines as a quoted block under heading, or nil if there are none.
func (c *Console) formatQuote(heading string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	quoted := []string{c.colorize(dim, heading+":")}
	for _, line := range lines {
		quoted = append(quoted, c.colorize(dim, "│")+" "+c.truncateLine(line))
	}
	return quoted
}

// truncateLines keeps the first n lines, unless the console is verbose.
func (c *Console) truncateLines(lines []string, n int, noun string) []string {
	if c.opts.Verbose || len(lines) <= n {
		return lines
	}
	return append(lines[:n:n], "… and "+formatCount(len(lines)-n, "more "+noun))
}

// truncateLine shortens a line without colours to maxColumns, unless the console is verbose.
func (c *Console) truncateLine(line string) string {
	if c.opts.Verbose {
		return line
	}
	return truncateEnd(ansi.TruncateUTF8(line, 8*maxColumns), maxColumns)
}

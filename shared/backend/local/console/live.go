package console

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

var spinner = [...]string{"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"}

// renderLiveView returns a heading and as many job rows as fit in half the window. Running jobs have
// priority, then failed and waiting ones.
func (c *Console) renderLiveView() []string {
	columns, rows := 0, 0
	if c.opts.Size != nil {
		columns, rows = c.opts.Size()
	}
	if columns <= 0 || rows <= 0 {
		columns, rows = 80, 24
	}
	if len(c.jobs) == 0 || rows < 2 {
		return nil
	}
	columns-- // some terminals wrap as soon as the last column is filled
	maxRows := max(0, rows/2-1)
	heading := "── " + c.formatCounts() + " · " + time.Since(c.started).Truncate(time.Second).String()
	view := []string{c.colorize(dim, truncateEnd(heading, columns))}
	jobs, hiddenCount := c.jobs, 0
	if len(jobs) > maxRows && maxRows > 0 {
		maxRows--
		hiddenCount = len(jobs) - maxRows
	}
	for _, j := range selectTopJobs(jobs, maxRows, (*job).getLivePriority) {
		view = append(view, j.formatRow(columns))
	}
	if hiddenCount > 0 {
		view = append(view, c.colorize(dim, truncateEnd("  … and "+formatCount(hiddenCount, "more job"), columns)))
	}
	return view
}

func (j *job) getLivePriority() int {
	switch {
	case j.result == nil && !j.started.IsZero():
		return 3
	case j.result == nil:
		return 1
	case j.result.FailsRun():
		return 2
	}
	return 0
}

// selectTopJobs returns the limit jobs of highest priority, in their original order.
func selectTopJobs(jobs []*job, limit int, getPriority func(*job) int) []*job {
	order := make([]int, len(jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return getPriority(jobs[b]) - getPriority(jobs[a]) })
	order = order[:min(limit, len(order))]
	slices.Sort(order)
	selected := make([]*job, len(order))
	for i, index := range order {
		selected[i] = jobs[index]
	}
	return selected
}

// A cell is part of a row, in one colour.
type cell struct{ color, text string }

// formatRow returns the job's line of the live view.
func (j *job) formatRow(columns int) string {
	c := j.console
	nameWidth := min(c.nameWidth, max(8, columns/3))
	name := " " + padRight(truncateMiddle(j.name, nameWidth), nameWidth)
	var cells []cell
	switch {
	case j.result != nil:
		cells = []cell{getStyle(j.result).mark, {"", name}, {dim, fmt.Sprintf(" %7s  %s", formatElapsed(j.result), explainResult(j.result))}}
	case j.started.IsZero():
		cells = []cell{{dim, "·" + name + "          waiting"}}
	default:
		running := time.Since(j.started).Truncate(time.Second)
		cells = []cell{{j.color, spinner[c.frame%len(spinner)]}, {bold, name}, {dim, fmt.Sprintf(" %7s  ", running)}}
		if len(j.runningSteps) > 0 {
			s := j.runningSteps[len(j.runningSteps)-1]
			cells = append(cells, cell{"", truncateEnd(toSingleLine(s.Name), max(20, columns/3))})
			for _, line := range s.getLastLines(1) {
				cells = append(cells, cell{dim, "  " + toSingleLine(line)})
			}
		}
	}
	var row strings.Builder
	for _, part := range cells {
		text := truncateEnd(part.text, columns)
		columns -= measureWidth(text)
		row.WriteString(c.colorize(part.color, text))
	}
	return row.String()
}

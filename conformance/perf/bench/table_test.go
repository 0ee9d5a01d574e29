package bench

import (
	"fmt"
	"strings"
	"time"
)

// A table is printed in Markdown once the benchmarks have run.
type table struct {
	header []string
	rows   [][]string
}

var (
	targetTable    = &table{header: []string{"Work", "Target", "Measured", "Met"}}
	peerTable      = &table{header: []string{"Work", baseline, gha, pipe, bk, actionlint}}
	featureTable   = &table{header: []string{"Work", gha, "Ten times that", pipe, "Ten times that"}}
	containerTable = &table{header: []string{"A job of trivial steps", "Start-up", "Each step", "Teardown"}}
	transferTable  = &table{header: []string{"2 GB", "Time", "Against `cp`", "Its floor", "`gha`'s CPU time", "`gha`'s peak memory"}}
)

func (t *table) addRow(cells ...string) { t.rows = append(t.rows, cells) }

func printTables() {
	for _, t := range []*table{targetTable, peerTable, featureTable, containerTable, transferTable} {
		if len(t.rows) > 0 {
			fmt.Printf("\n| %s |\n|%s\n", strings.Join(t.header, " | "), strings.Repeat(" --- |", len(t.header)))
		}
		for _, row := range t.rows {
			fmt.Println(strings.ReplaceAll("| "+strings.Join(row, " | ")+" |", "  |", " |"))
		}
	}
}

// addTargetRow adds a row to the table of targets.
func addTargetRow(description, target, measured string, isMet bool) {
	metLabel := "yes"
	if !isMet {
		metLabel = "**no**"
	}
	targetTable.addRow(description, target, measured, metLabel)
}

// formatDuration formats a duration to about three digits. It is empty for what was not measured.
func formatDuration(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case d == 0:
		return ""
	case ms < 100:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func (f measurement) String() string {
	if f.peakKiB == 0 {
		return formatDuration(f.cpu)
	}
	return fmt.Sprintf("%s, %d MiB", formatDuration(f.cpu), f.peakMiB())
}

func (f measurement) peakMiB() int { return (f.peakKiB + 512) / 1024 }

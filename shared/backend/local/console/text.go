package console

import (
	"fmt"
	"strings"
	"time"

	xansi "github.com/charmbracelet/x/ansi"

	"github.com/gha-project/gha/shared/base/ansi"
)

const (
	reset  = "\x1b[0m"
	bold   = "\x1b[1m"
	dim    = "\x1b[2m"
	red    = "\x1b[31m"
	green  = "\x1b[32m"
	yellow = "\x1b[33m"
	cyan   = "\x1b[36m"
)

// jobColors distinguish jobs. Red, yellow and green are reserved for results.
var jobColors = [...]string{cyan, "\x1b[35m", "\x1b[34m", "\x1b[96m", "\x1b[95m", "\x1b[94m"}

// filterEscape returns sequence if colour is enabled, and "" otherwise.
func (c *Console) filterEscape(sequence string) string {
	if c.opts.Color {
		return sequence
	}
	return ""
}

// colorize colours each line of text, if colour is on.
func (c *Console) colorize(color, text string) string {
	if !c.opts.Color || color == "" || text == "" {
		return text
	}
	return color + strings.ReplaceAll(text, "\n", "\n"+color) + reset
}

// toSingleLine removes escape sequences from s and collapses its white space.
func toSingleLine(s string) string { return strings.Join(strings.Fields(ansi.StripControls(s)), " ") }

// measureWidth returns the number of terminal columns that s occupies.
func measureWidth(s string) int { return xansi.StringWidth(s) }

// truncateEnd shortens s to at most width columns, ending in an ellipsis.
func truncateEnd(s string, width int) string { return xansi.Truncate(s, width, "…") }

// truncateMiddle shortens s to at most width columns. It keeps the end, where the rows of a matrix differ.
func truncateMiddle(s string, width int) string {
	fullWidth := measureWidth(s)
	if fullWidth <= width {
		return s
	}
	head := truncateEnd(s, (width+1)/2)
	tailWidth := width - measureWidth(head)
	tail := xansi.TruncateLeft(s, fullWidth-tailWidth, "")
	if measureWidth(tail) > tailWidth { // the cut fell inside a double-width character
		tail = xansi.TruncateLeft(s, fullWidth-tailWidth+1, "")
	}
	return head + tail
}

func padRight(s string, width int) string {
	return s + strings.Repeat(" ", max(0, width-measureWidth(s)))
}

func formatDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return d.Truncate(100 * time.Millisecond).String()
	}
	return d.Truncate(time.Second).String()
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

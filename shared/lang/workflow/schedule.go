package workflow

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

type cronField struct {
	name     string
	min, max int
	names    string // of the values from min on
}

var cronFields = [...]cronField{
	{"minute", 0, 59, ""},
	{"hour", 0, 23, ""},
	{"day of the month", 1, 31, ""},
	{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
	{"day of the week", 0, 6, "sun mon tue wed thu fri sat"},
}

func (p *parser) checkCron(t *Template) {
	cron, _ := t.asLiteral()
	fields := strings.Fields(cron.Text)
	if len(fields) != len(cronFields) {
		p.errorf(codes.InvalidCron, cron.Pos, "%.60q is not a schedule of five fields", cron.Text).
			setHelp("give the minute, hour, day of the month, month and day of the week, as in '30 5 * * 1'")
		return
	}
	for i, field := range cronFields {
		for term := range strings.SplitSeq(fields[i], ",") {
			if !field.allowsTerm(term) {
				p.errorf(codes.InvalidCron, cron.Pos, "%.60q is not a valid %s", term, field.name).
					setHelp("use *, or values and ranges from %d to %d", field.min, field.max)
				break
			}
		}
	}
}

// allowsTerm reports whether term is *, a value or a range, with or without a /step.
func (f cronField) allowsTerm(term string) bool {
	span, step, stepped := strings.Cut(term, "/")
	if n, err := strconv.ParseUint(step, 10, 31); stepped && (err != nil || n == 0) {
		return false
	}
	first, last, ranged := strings.Cut(span, "-")
	if !ranged {
		last = first
	}
	return span == "*" || f.min <= f.parseValue(first) && f.parseValue(first) <= f.parseValue(last) && f.parseValue(last) <= f.max
}

// parseValue returns the number that text stands for, or -1.
func (f cronField) parseValue(text string) int {
	if i := slices.Index(strings.Fields(f.names), strings.ToLower(text)); i >= 0 {
		return f.min + i
	}
	if n, err := strconv.ParseUint(text, 10, 31); err == nil {
		return int(n)
	}
	return -1
}

// checkTimezone uses this machine's time zone database. Without one, it accepts any name.
func (p *parser) checkTimezone(t *Template) {
	zone, _ := t.asLiteral()
	known := func(name string) bool {
		_, err := time.LoadLocation(name)
		return err == nil && name != "Local"
	}
	if !known(zone.Text) && known("Europe/London") {
		p.errorf(codes.InvalidTimezone, zone.Pos, "%.60q is not a time zone", zone.Text).setHelp("use an IANA name, such as America/New_York")
	}
}

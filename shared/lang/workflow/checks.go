package workflow

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// These checks cover literal values only. The value of an expression is checked when it is evaluated.

func (p *parser) checkRunnerGroup(t *Template) {
	group, _ := t.asLiteral()
	owner, name, qualified := strings.Cut(group.Text, "/")
	if qualified && (name == "" || strings.Contains(name, "/") || !slices.Contains([]string{"org", "organization", "ent", "enterprise"}, owner)) {
		p.errorf(codes.InvalidValue, group.Pos, "%.60q is not a runner group", group.Text).
			setHelp("write NAME, organization/NAME or enterprise/NAME")
	}
}

func (p *parser) checkSnapshotVersion(t *Template) {
	version, ok := t.asLiteral()
	if major, wild := strings.CutSuffix(version.Text, ".*"); ok && (!wild || !hasDigits(major, "", "0123456789")) {
		p.errorf(codes.InvalidValue, version.Pos, "the version is %.60q, expected MAJOR.*", version.Text)
	}
}

// checkShell only warns: GitHub starts the job, and fails the step if it is reached.
func (p *parser) checkShell(t *Template) {
	builtIn := []string{"bash", "sh", "python", "pwsh", "powershell", "cmd"}
	shell, ok := t.asLiteral()
	if ok && shell.Text != "" && !strings.Contains(shell.Text, "{0}") && !slices.Contains(builtIn, strings.ToLower(strings.TrimSpace(shell.Text))) {
		p.warnf(codes.InvalidShell, shell.Pos, "the shell %.60q has no {0} for the script, so its step fails", shell.Text).
			setHelp("write %.60q", shell.Text+" {0}").suggestClosest(shell.Text, builtIn)
	}
}

func (p *parser) checkConcurrency(t *Template) {
	group, _ := t.asLiteral()
	if t.Entries != nil {
		group, _ = t.findValue("group").asLiteral()
	}
	queue, _ := t.findValue("queue").asLiteral()
	written := Concurrency{Group: group.Text, Queue: queue.Text == "max", CancelInProgress: t.findValue("cancel-in-progress").isTrue()}
	for _, d := range written.checkConstraints(group.Pos, queue.Pos) {
		p.addError(d)
	}
}

// findLiteralImage returns the image of a container or service that has no expressions.
func (p *parser) findLiteralImage(t *Template) (image String, ok bool) {
	if t == nil || !t.IsLiteral() || p.incomplete[t] {
		return image, false
	}
	if e, present := t.findEntry("image"); present {
		return e.Value.asLiteral()
	} else if t.Entries != nil {
		return String{Pos: t.Pos}, true
	}
	return t.asLiteral()
}

func (p *parser) checkContainer(t *Template) {
	switch image, ok := p.findLiteralImage(t); {
	case image.Text == imagePrefix:
		p.errorf(codes.MissingImage, image.Pos, "the container has no image")
	case ok && image.Text == "" && t.Entries != nil:
		p.warnf(codes.MissingImage, image.Pos, "the container has no image, so the job runs without one")
	}
}

func (p *parser) checkServices(t *Template) {
	if !t.IsLiteral() {
		return
	}
	for name, service := range t.literalEntries() {
		if image, ok := p.findLiteralImage(service); ok && (image.Text == "" || image.Text == imagePrefix) {
			p.errorf(codes.MissingImage, image.Pos, "the service %.60q has no image", name.Text)
		}
	}
}

func (p *parser) checkMatrix(t *Template) {
	if t.Entries == nil {
		return
	}
	var axes []string
	isAxis, computed := map[string]bool{}, len(t.Entries)
	for name, values := range t.literalEntries() {
		computed--
		if name.Text == "include" || name.Text == "exclude" {
			continue
		}
		axes, isAxis[strings.ToLower(name.Text)] = append(axes, name.Text), true
		if isEmptyList(values) {
			p.errorf(codes.InvalidMatrix, values.Pos, "the matrix variable %.60q has no values", name.Text)
		}
	}
	include, included := t.findEntry("include")
	if axes == nil && computed == 0 && (!included || isEmptyList(include.Value)) && !p.incomplete[t] {
		p.errorf(codes.InvalidMatrix, t.Pos, "the matrix has no variables and includes no rows")
	}
	p.checkMatrixRows(t, "include")
	for _, row := range p.checkMatrixRows(t, "exclude") {
		for name := range row.literalEntries() {
			if computed == 0 && !isAxis[strings.ToLower(name.Text)] && !p.incomplete[t] {
				p.errorf(codes.InvalidMatrix, name.Pos, "exclude names %.60q, which is not a variable of the matrix", name.Text).suggestClosest(name.Text, axes)
			}
		}
	}
}

// checkMatrixRows returns the rows of include or exclude, and reports empty ones.
func (p *parser) checkMatrixRows(matrix *Template, key string) []*Template {
	rows := matrix.findValue(key)
	if rows == nil {
		return nil
	}
	for _, row := range rows.Items {
		if row != nil && row.Entries != nil && len(row.Entries) == 0 && !p.incomplete[row] {
			p.errorf(codes.InvalidMatrix, row.Pos, "a row of %s is empty", key)
		}
	}
	return rows.Items
}

func isEmptyList(t *Template) bool { return t != nil && t.Items != nil && len(t.Items) == 0 }

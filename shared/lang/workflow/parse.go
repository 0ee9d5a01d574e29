package workflow

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
)

// GitHub's limits on one file.
const (
	MaxFileBytes = 1 << 20
	MaxDepth     = 50
	// MaxExpandedBytes bounds a file once its aliases are replaced, counted as
	// GitHub counts its own memory.
	MaxExpandedBytes = 10 << 20
	MaxJobs          = 4000
)

// Limits are the bounds that a file is read within.
type Limits struct{ FileBytes, Depth, ExpandedBytes, Jobs int }

// DefaultLimits returns the limits that [Parse] and [ParseAction] apply.
func DefaultLimits() Limits { return Limits{MaxFileBytes, MaxDepth, MaxExpandedBytes, MaxJobs} }

// Parse parses a workflow file. The diagnostics are located and sorted. The workflow is nil
// if any of them is an error, so that no caller can run a part of a workflow by accident.
func Parse(file diag.File) (*Workflow, diag.List) { return DefaultLimits().Parse(file) }

// Parse is [Parse] with the limits l.
func (l Limits) Parse(file diag.File) (*Workflow, diag.List) {
	return discardIfInvalid(l.ParsePartial(file))
}

// ParsePartial is [Limits.Parse] for analysis: it never returns a nil workflow. After an error, the
// workflow has everything that could be parsed, and the fields of invalid values are zero.
func (l Limits) ParsePartial(file diag.File) (*Workflow, diag.List) {
	return parseFile[Workflow](&parser{file: file, limits: l, allowsAnchors: true}, workflowSyntax())
}

// ParseAction is [Parse] for an action's metadata.
func ParseAction(file diag.File) (*Action, diag.List) {
	return discardIfInvalid(parseFile[Action](&parser{file: file, limits: DefaultLimits()}, actionSyntax()))
}

func discardIfInvalid[T any](model *T, diagnostics diag.List) (*T, diag.List) {
	if diagnostics.HasErrors() {
		return nil, diagnostics
	}
	return model, diagnostics
}

// A parser parses one file in three passes. loadDocument produces YAML nodes, readNode validates
// them against the rules and produces templates, and decodeMapping stores the templates in the model.
// An invalid value becomes a nil template, which later checks skip, so one mistake causes one error.
type parser struct {
	file          diag.File
	limits        Limits
	allowsAnchors bool // GitHub accepts YAML anchors in workflows, but not in actions

	texts        map[string]*expr.Text // cache of parsed strings that contain expressions
	incomplete   map[*Template]bool    // mappings that lost a key to an error
	ends         map[*Template]extent  // of jobs and steps
	templatePool []Template
	collector
}

func parseFile[T any](p *parser, syntax *rule) (*T, diag.List) {
	model := new(T)
	p.decodeFile(model, syntax)
	p.file.Locate(p.diagnostics...)
	return model, p.diagnostics.Sorted()
}

func (p *parser) decodeFile(model any, syntax *rule) {
	defer recoverErrorLimit()
	root := p.loadDocument()
	if root == nil {
		return
	}
	p.texts, p.incomplete, p.ends = map[string]*expr.Text{}, map[*Template]bool{}, map[*Template]extent{}
	context := parseContext{keyName: "the file", end: diag.FindPosAtOffset(p.file.Text, len(p.file.Text))}
	p.decodeMapping(model, p.readNode(root, syntax, context), syntax)
}

package workflow

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

func getNodePos(n *yaml.Node) diag.Pos { return diag.Pos{Line: n.Line, Column: n.Column} }

var fileStart = diag.Pos{Line: 1, Column: 1}

// loadDocument returns the root of the file's one document, or nil after an error.
// What it returns is within the limits, aliases included.
func (p *parser) loadDocument() *yaml.Node {
	if len(p.file.Text) > p.limits.FileBytes {
		p.errorf(codes.FileTooLarge, diag.Pos{}, "the file is larger than the limit of %d bytes", p.limits.FileBytes)
		return nil
	}
	g := &limitedReader{maxDepth: p.limits.Depth}
	document, second, err := loadTwoDocuments(p.file.Text, g)
	// GitHub takes a comment with no space before it, which the library does
	// not. Adding the space moves only the comment.
	for text, budget := p.file.Text, 2*MaxFileBytes; budget > 0; budget -= len(text) {
		loadErr, ok := errors.AsType[*yaml.LoadError](err)
		if !ok || !strings.Contains(loadErr.Message, "comment without preceding whitespace") {
			break
		}
		comment := sliceFromPos(text, diag.Pos{Line: loadErr.Mark.Line, Column: loadErr.Mark.Column})
		text = text[:len(text)-len(comment)] + " " + comment
		document, second, err = loadTwoDocuments(text, g)
	}
	switch {
	case err == nil:
		p.errorf(codes.YAMLSyntax, getNodePos(&second), "the file has a second YAML document").setHelp("remove the --- and what follows it")
	case errors.Is(g.limitErr, errTooManyValues):
		p.errorf(codes.FileTooLarge, diag.Pos{}, "the file has more than the limit of %d values", maxValues)
	case errors.Is(g.limitErr, errTooManySeparators):
		p.errorf(codes.FileTooLarge, diag.Pos{}, "the values in [ ] and { } pass the limit of %d separators at a stretch", maxFlowSeparators)
	case !errors.Is(err, io.EOF):
		p.reportSyntaxError(err, errors.Is(g.limitErr, errTooDeep))
	case len(document.Content) == 0:
		p.errorf(codes.EmptyFile, fileStart, "the file is empty")
	case p.checkLimits(document.Content[0]):
		return document.Content[0]
	}
	return nil
}

// loadTwoDocuments returns io.EOF unless text has a second document.
func loadTwoDocuments(text string, g *limitedReader) (first, second yaml.Node, err error) {
	*g = limitedReader{text: strings.NewReader(text), maxDepth: g.maxDepth}
	loader, err := yaml.NewLoader(g, yaml.WithPlugin(g))
	if err == nil {
		err = loader.Load(&first)
	}
	if err == nil {
		err = loader.Load(&second)
	}
	return first, second, err
}

func (p *parser) reportTooDeep(pos diag.Pos) {
	p.errorf(codes.TooDeep, pos, "the file is nested more than %d levels deep", p.limits.Depth)
}

func (p *parser) reportSyntaxError(err error, tooDeep bool) {
	loadErr, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		loadErr = &yaml.LoadError{Message: err.Error()}
	}
	pos := diag.Pos{Line: loadErr.Mark.Line, Column: max(loadErr.Mark.Column, 1)}
	if loadErr.Stage == yaml.ReaderStage {
		pos = diag.FindPosAtOffset(p.file.Text, loadErr.Mark.Index)
	}
	line := sliceFromPos(p.file.Text, diag.Pos{Line: pos.Line, Column: 1})
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 && !tooDeep {
		p.errorf(codes.YAMLTab, diag.Pos{Line: pos.Line, Column: tab + 1}, "a tab indents this line").setHelp("YAML is indented with spaces only")
		return
	}
	if tooDeep {
		p.reportTooDeep(pos)
		return
	}
	if p.reportNoBreakSpace(pos.Line) {
		return
	}
	help := suggestSyntaxFix(line, sliceFromPos(p.file.Text, pos))
	// The scanner detects a missing quote or colon only on a later line, so report where the value starts.
	if start := loadErr.ContextMark; start.Line > 0 && loadErr.Stage == yaml.ScannerStage && start.Line < pos.Line {
		pos, help = diag.Pos{Line: start.Line, Column: start.Column}, ""
	}
	p.errorf(codes.YAMLSyntax, pos, "%s", strings.TrimSpace(loadErr.Message+" "+loadErr.ContextMsg)).Help = help
}

// reportNoBreakSpace reports a no-break space where YAML requires a plain one, on errorLine or the line before it.
func (p *parser) reportNoBreakSpace(errorLine int) bool {
	for number := max(errorLine-1, 1); number <= errorLine; number++ {
		line, _, _ := strings.Cut(sliceFromPos(p.file.Text, diag.Pos{Line: number, Column: 1}), "\n")
		before, _, found := strings.Cut(line, "\u00a0")
		if found && (strings.Trim(before, " -") == "" || strings.HasSuffix(before, ":") && !strings.Contains(before, ": ")) {
			p.errorf(codes.YAMLSyntax, diag.Pos{Line: number, Column: utf8.RuneCountInString(before) + 1},
				"this is a no-break space, which YAML takes for text").setHelp("type a plain space in its place")
			return true
		}
	}
	return false
}

// suggestSyntaxFix returns the likely fix for a YAML error, given its line and the text from its position on.
func suggestSyntaxFix(line, fromError string) string {
	line, _, _ = strings.Cut(line, "\n")
	key, value, isPair := strings.Cut(strings.TrimLeft(line, " -"), ": ")
	if !isPair {
		value = key
	}
	value = strings.TrimSpace(value)
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence around the file"
	case value != "" && strings.IndexByte("*!@`%", value[0]) >= 0:
		return "quote a value that starts with " + value[:1]
	case strings.HasPrefix(fromError, ":") && strings.Contains(value+" ", ": "):
		return `quote a value that has ": " in it, or write it as a block after |`
	case strings.Contains(value, "${{") && strings.ContainsAny(value[:1], "[{"):
		return "quote an expression inside [ ] or { }"
	case strings.HasPrefix(fromError, ":") || strings.HasPrefix(fromError, strings.TrimLeft(line, " ")):
		return "check the indentation of this line and the one before it"
	}
	return ""
}

// An expandedSize is the size of a node after its aliases are expanded.
type expandedSize struct{ bytes, depth int }

// checkLimits measures each anchor once, so exponential aliases are rejected without being expanded.
func (p *parser) checkLimits(root *yaml.Node) bool {
	_, ok := p.measureNode(root, 0, map[*yaml.Node]expandedSize{})
	return ok
}

func (p *parser) measureNode(n *yaml.Node, parentDepth int, anchored map[*yaml.Node]expandedSize) (size expandedSize, ok bool) {
	const perValue, perString, perChar = 24, 26, 2 // the runner's TemplateMemory
	if n.Anchor != "" && !p.allowsAnchors {
		p.errorf(codes.YAMLAnchor, getNodePos(n), "an action's metadata cannot have anchors")
		return size, false
	}
	switch n.Kind {
	case yaml.AliasNode:
		if size, ok = anchored[n.Alias]; !ok {
			p.errorf(codes.YAMLAnchor, getNodePos(n), "the alias *%s is inside its own anchor", n.Value)
			return size, false
		}
	case yaml.ScalarNode:
		size.bytes = perValue + perString + perChar*utf8.RuneCountInString(n.Value)
	default:
		size = expandedSize{perValue, 1}
	}
	if parentDepth+size.depth > p.limits.Depth {
		p.reportTooDeep(getNodePos(n))
		return size, false
	}
	for _, child := range n.Content {
		inner, ok := p.measureNode(child, parentDepth+1, anchored)
		if !ok {
			return size, false
		}
		size = expandedSize{size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
		if size.bytes > p.limits.ExpandedBytes {
			p.errorf(codes.FileTooLarge, getNodePos(child), "the file's values, with aliases expanded, pass the limit of %d bytes", p.limits.ExpandedBytes)
			return size, false
		}
	}
	if n.Anchor != "" {
		anchored[n] = size
	}
	return size, true
}

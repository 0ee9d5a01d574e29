package workflow

import (
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

// parseText parses and checks the expressions in a scalar. It returns nil after an error.
func (p *parser) parseText(n *yaml.Node, source string, r *rule, context parseContext) *expr.Text {
	open := strings.Index(source, "${{")
	if open < 0 {
		text, _ := expr.ParseText(source)
		return text
	}
	text, errs := p.parseTextCached(source)
	if literal, ok := text.Literal(); ok && errs == nil {
		if !strings.Contains(literal, "${{") {
			text, _ = expr.ParseText(literal)
		}
		return text
	}
	if context.allowedNames == nil || r.forbidsDelimiters {
		d := p.errorf(codes.ExpressionNotAllowed, p.findPosInScalar(n, open), "%.60s cannot have an expression", context.keyName)
		d.Width = len("${{")
		if r.forbidsDelimiters {
			d.Help = "write the condition without ${{ }}"
		}
		return nil
	}
	if errs = append(errs, text.Check(*context.allowedNames)...); errs != nil {
		p.reportExpressionErrors(n, source, 0, errs)
		return nil
	}
	if r.condition && text.HasLiteralText() {
		d := p.warnf(codes.ConstantCondition, getNodePos(n), "text outside ${{ }} makes the condition always true")
		d.Help = "put the whole condition inside one ${{ }}, or leave them out"
		if strings.HasSuffix(source, "}}\n") {
			d.Help = "the block ends in a newline: start it with >- or |-, or leave out ${{ }}"
		}
	}
	return text
}

func (p *parser) parseTextCached(source string) (*expr.Text, []*expr.Error) {
	if text, ok := p.texts[source]; ok {
		return text, nil
	}
	text, errs := expr.ParseText(source)
	if errs == nil {
		p.texts[source] = text
	}
	return text, errs
}

// parseCondition reads an `if` that has no `${{ }}`. An empty one is success().
func (p *parser) parseCondition(n *yaml.Node, written string, context parseContext) *expr.Text {
	const open, end = "${{ ", " }}"
	source := strings.TrimSpace(written)
	start := strings.Index(n.Value, source)
	if source == "" {
		source = "success()"
	}
	text, errs := p.parseTextCached(open + source + end)
	if errs == nil && text.IsExpr() {
		p.reportExpressionErrors(n, text.String(), start-len(open), text.Check(*context.allowedNames))
		return text
	}
	// Parse again without the added ${{ }}, so that the error quotes only the author's text.
	_, err := expr.Parse(source)
	if syntaxErr, ok := errors.AsType[*expr.Error](err); ok {
		errs = []*expr.Error{syntaxErr}
	}
	p.reportExpressionErrors(n, source, start, errs)
	return nil
}

// reportExpressionErrors reports errors in source, which starts at an offset into the value of n.
func (p *parser) reportExpressionErrors(n *yaml.Node, source string, start int, errs []*expr.Error) {
	for _, err := range errs {
		token := source[err.Offset : err.Offset+err.Length]
		pos := getNodePos(n)
		if token != "" {
			pos = p.findPosInScalar(n, max(start+err.Offset, 0))
		}
		d := p.errorf(err.Code, pos, "%s", err.Message)
		d.Help, d.Width = err.Help, utf8.RuneCountInString(token)
		if token == "insert" && err.Code == codes.UnknownContext {
			d.Help = "${{ insert }} can only be a whole key"
		}
	}
}

func isInsert(source string) bool {
	inner, opened := strings.CutPrefix(source, "${{")
	inner, closed := strings.CutSuffix(inner, "}}")
	return opened && closed && strings.TrimSpace(inner) == "insert"
}

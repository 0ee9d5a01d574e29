package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// GitHub's limits on one expression.
const (
	MaxLength = 21000
	MaxDepth  = 50
)

// An Error is a syntax or name error in an expression.
type Error struct {
	Code    diag.Code
	Message string
	Help    string
	// Offset and Length give the byte range of the error in the text that was parsed.
	Offset, Length int
}

func (e *Error) Error() string { return e.Message }

// An Expr is a parsed expression.
type Expr struct {
	source string
	root   *Node
}

// Root returns the expression's syntax tree.
func (e *Expr) Root() *Node { return e.root }

// String returns the expression's text.
func (e *Expr) String() string { return e.source }

// Parse reads the text between `${{` and `}}`. Its error is an *[Error].
func Parse(source string) (*Expr, error) {
	if len(source) > MaxLength && utf8.RuneCountInString(source) > MaxLength {
		return nil, &Error{Code: codes.ExpressionTooLong, Message: fmt.Sprintf("the expression is longer than %d characters", MaxLength)}
	}
	p := &parser{source: source}
	p.advanceToken()
	root := &Node{Op: OpLiteral} // the empty expression is null
	if p.next.kind != tokenEnd {
		root = p.parseBinary(0)
	}
	if p.next.kind != tokenEnd {
		p.reportUnexpectedToken()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Expr{source, root}, nil
}

// A parser records its first error, and from then on behaves as if the text had ended.
type parser struct {
	source     string
	last, next token
	err        *Error
}

func (p *parser) advanceToken() token {
	if p.err == nil {
		p.last, p.next = p.next, scanToken(p.source, p.next)
	}
	return p.last
}

// lastTokenEnd returns the offset after the last token that was consumed.
func (p *parser) lastTokenEnd() int { return p.last.offset + len(p.last.text) }

func (p *parser) acceptSymbol(symbol string) bool {
	ok := p.next.isSymbol(symbol)
	if ok {
		p.advanceToken()
	}
	return ok
}

func (p *parser) expectSymbol(symbol string) {
	if !p.acceptSymbol(symbol) {
		p.reportUnexpectedToken()
	}
}

func (p *parser) setError(code diag.Code, at lexeme, message, help string) {
	if p.err == nil {
		p.err = &Error{code, message, help, at.offset, len(at.text)}
		p.next = token{}
	}
}

func (p *parser) reportUnexpectedToken() {
	if p.next.kind == tokenEnd {
		p.setError(codes.ExpressionSyntax, p.last.lexeme, fmt.Sprintf("the expression ends too soon, after %s", quoteTruncated(p.last.text)), "")
		return
	}
	p.setError(codes.ExpressionSyntax, p.next.lexeme, fmt.Sprintf("unexpected %s in expression", quoteTruncated(p.next.text)), suggestSyntaxFix(p.next))
}

func suggestSyntaxFix(t token) string {
	switch {
	case strings.HasPrefix(t.text, `"`):
		return "strings in expressions take single quotes"
	case t.kind == tokenInvalid && t.text[0] == '\'':
		return "the string has no closing quote; write '' for a quote inside one"
	case strings.HasPrefix(t.text, "${{"):
		return "expressions do not nest: leave out the inner ${{ }}"
	case t.text == "=" || t.text == "&" || t.text == "|":
		return "write " + t.text + t.text
	case t.text == "+" || t.text == "-":
		return "expressions have no arithmetic; format() joins strings"
	}
	return ""
}

func quoteTruncated(text string) string { return fmt.Sprintf("%.60q", text) }

func (p *parser) newNode(op Op, at token, args ...*Node) *Node {
	n := &Node{lexeme: at.lexeme, Op: op, Name: strings.ToLower(at.text), Args: make([]*Node, 0, len(args)), depth: 1}
	n.Start, n.End = at.offset, p.lastTokenEnd()
	p.appendArgs(n, args...)
	return n
}

func (p *parser) appendArgs(n *Node, args ...*Node) {
	for _, arg := range args {
		n.Start, n.End = min(n.Start, arg.Start), p.lastTokenEnd()
		// A chain of && or || counts as one level, however long it is.
		if arg.Op == n.Op && (n.Op == OpAnd || n.Op == OpOr) {
			n.Args, n.depth = append(n.Args, arg.Args...), max(n.depth, arg.depth)
		} else {
			n.Args, n.depth = append(n.Args, arg), max(n.depth, arg.depth+1)
		}
	}
	if n.depth > MaxDepth {
		p.setError(codes.ExpressionTooDeep, n.lexeme, fmt.Sprintf("the expression is nested more than %d deep", MaxDepth), "")
	}
}

// classifyOperator returns the binary operator that t is and its precedence, which is 0 for any other token.
func (t token) classifyOperator() (op Op, precedence int) {
	if t.kind == tokenSymbol {
		switch t.text {
		case "||":
			return OpOr, 1
		case "&&":
			return OpAnd, 2
		case "==", "!=":
			return OpCompare, 3
		case "<", "<=", ">", ">=":
			return OpCompare, 4
		}
	}
	return OpLiteral, 0
}

// parseBinary parses operands joined by operators whose precedence is above minPrecedence.
func (p *parser) parseBinary(minPrecedence int) *Node {
	left := p.parseUnary()
	for op, precedence := p.next.classifyOperator(); precedence > minPrecedence; op, precedence = p.next.classifyOperator() {
		if at := p.advanceToken(); op == OpCompare || left.Op != op {
			left = p.newNode(op, at, left)
		}
		p.appendArgs(left, p.parseBinary(precedence))
	}
	return left
}

func (p *parser) parseUnary() *Node {
	switch at := p.next; {
	case p.acceptSymbol("!"):
		return p.newNode(OpNot, at, p.parseUnary())
	case at.kind == tokenLiteral:
		return newLiteral(p.advanceToken(), at.value)
	case p.acceptSymbol("("):
		inner := p.parseBinary(0)
		p.expectSymbol(")")
		inner.Start, inner.End = at.offset, p.lastTokenEnd()
		return p.parsePostfix(inner)
	case at.kind == tokenName:
		p.advanceToken()
		if p.acceptSymbol("(") {
			return p.parsePostfix(p.parseCall(at))
		}
		return p.parsePostfix(p.newNode(OpContext, at))
	}
	p.reportUnexpectedToken()
	return newLiteral(p.last, nil)
}

func newLiteral(t token, v Value) *Node {
	return &Node{Op: OpLiteral, Value: v, Start: t.offset, End: t.offset + len(t.text), depth: 1}
}

func (p *parser) parseCall(name token) *Node {
	call := p.newNode(OpCall, name)
	for more := !p.next.isSymbol(")"); more; more = p.acceptSymbol(",") {
		p.appendArgs(call, p.parseBinary(0))
	}
	p.expectSymbol(")")
	call.End = p.lastTokenEnd()
	return call
}

func (p *parser) parsePostfix(n *Node) *Node {
	for {
		switch at := p.next; {
		case p.acceptSymbol("."):
			switch {
			case p.acceptSymbol("*"):
				n = p.newNode(OpFilter, at, n)
			case p.next.kind == tokenName:
				property := p.advanceToken()
				n = p.newNode(OpIndex, at, n, newLiteral(property, String(property.text)))
			default:
				p.reportUnexpectedToken()
			}
		case p.acceptSymbol("["):
			if p.acceptSymbol("*") {
				n = p.newNode(OpFilter, at, n)
			} else {
				n = p.newNode(OpIndex, at, n, p.parseBinary(0))
			}
			p.expectSymbol("]")
			n.End = p.lastTokenEnd()
		default:
			return n
		}
	}
}

package expr

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// A Text is a string that may have `${{ }}` expressions in it. In JSON it is that string.
type Text struct {
	source string
	parts  []part // nil when there is no expression
}

// A part is literal text or an expression, and where it starts in the source.
type part struct {
	literal string
	expr    *Expr
	offset  int
}

// ParseText parses each expression in source, and returns an error for each malformed one.
// The result contains the others, so that they can still be checked.
func ParseText(source string) (*Text, []*Error) {
	t := &Text{source: source}
	var errs []*Error
	for at := 0; at < len(source); {
		open := strings.Index(source[at:], "${{")
		if open < 0 {
			if at > 0 {
				t.parts = append(t.parts, part{literal: source[at:]})
			}
			break
		}
		if open > 0 {
			t.parts = append(t.parts, part{literal: source[at : at+open]})
		}
		start := at + open + len("${{")
		length := findClosingBraces(source[start:])
		if length < 0 {
			return t, append(errs, &Error{
				Code: codes.ExpressionSyntax, Message: "the expression has no closing }}",
				Help: "check its quotes too; write ${{ '${{' }} for the characters themselves", Offset: at + open, Length: len("${{"),
			})
		}
		if err := t.addExpr(start, source[start:start+length]); err != nil {
			errs = append(errs, err)
		}
		at = start + length + len("}}")
	}
	return t, errs
}

func (t *Text) addExpr(offset int, inner string) *Error {
	source := strings.TrimSpace(inner)
	if source == "" {
		return &Error{Code: codes.ExpressionSyntax, Message: "the expression is empty", Offset: offset - len("${{"), Length: len(inner) + len("${{}}")}
	}
	offset += strings.Index(inner, source)
	e, err := Parse(source)
	if syntaxErr, ok := errors.AsType[*Error](err); ok {
		syntaxErr.Offset += offset
		return syntaxErr
	}
	t.parts = append(t.parts, part{expr: e, offset: offset})
	return nil
}

// findClosingBraces finds the first }} that is outside quotes.
func findClosingBraces(text string) int {
	quoted := false
	for i := range len(text) {
		if text[i] == '\'' {
			quoted = !quoted
		} else if !quoted && strings.HasPrefix(text[i:], "}}") {
			return i
		}
	}
	return -1
}

// String returns the text as it was written.
func (t *Text) String() string { return t.source }

// MarshalText implements [encoding.TextMarshaler].
func (t *Text) MarshalText() ([]byte, error) { return []byte(t.source), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *Text) UnmarshalText(source []byte) error {
	parsed, errs := ParseText(string(source))
	if len(errs) > 0 {
		return errs[0]
	}
	*t = *parsed
	return nil
}

// Literal returns the string that t always is. As on GitHub, that includes an
// expression that is only a quoted string.
func (t *Text) Literal() (string, bool) {
	if t.IsExpr() {
		text, ok := t.parts[0].expr.root.Value.(String)
		return string(text), ok
	}
	return t.source, t.parts == nil
}

// IsExpr reports whether t is one expression and nothing else. Only then can
// its value be something other than a string.
func (t *Text) IsExpr() bool { return len(t.parts) == 1 && t.parts[0].expr != nil }

// IsReference reports whether t is one property of a context and nothing else,
// such as `${{ secrets.NAME }}` or `${{ secrets[matrix.key] }}`.
func (t *Text) IsReference() bool {
	if !t.IsExpr() {
		return false
	}
	root := t.parts[0].expr.root
	return root.Op == OpIndex && root.Args[0].Op == OpContext
}

// HasLiteralText reports whether t has text beside its expressions.
func (t *Text) HasLiteralText() bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return p.expr == nil })
}

// FormatExpression returns t as the single expression that GitHub makes of it: a
// call of format(), unless it is one expression already.
func (t *Text) FormatExpression() string {
	if t.IsExpr() {
		return t.parts[0].expr.source
	}
	parts := t.parts
	if parts == nil {
		parts = []part{{literal: t.source}}
	}
	escape := strings.NewReplacer("'", "''", "{", "{{", "}", "}}")
	var pattern, args strings.Builder
	count := 0
	for _, p := range parts {
		pattern.WriteString(escape.Replace(p.literal))
		if p.expr != nil {
			fmt.Fprintf(&pattern, "{%d}", count)
			args.WriteString(", " + p.expr.source)
			count++
		}
	}
	return "format('" + pattern.String() + "'" + args.String() + ")"
}

// checkSize validates t against the limits of the format() call that GitHub converts it to.
func (t *Text) checkSize() *Error {
	const maxUncheckedLength = MaxLength / 4 // escapes and placeholders never lengthen a text this much
	const maxArguments = 254
	count := 0
	for _, p := range t.parts {
		if p.expr != nil {
			count++
		}
	}
	var message string
	switch {
	case count > maxArguments:
		message = fmt.Sprintf("the text has more than %d expressions", maxArguments)
	case count > 0 && len(t.source) > maxUncheckedLength && utf8.RuneCountInString(t.FormatExpression()) > MaxLength:
		message = fmt.Sprintf("a text with expressions cannot be longer than %d characters", MaxLength)
	default:
		return nil
	}
	return &Error{Code: codes.ExpressionTooLong, Message: message, Help: "pass the values through env: a text without expressions has no limit"}
}

// Check is [Expr.Check] for each expression, with offsets into the text.
func (t *Text) Check(v AllowedNames) []*Error {
	var errs []*Error
	if err := t.checkSize(); err != nil {
		errs = append(errs, err)
	}
	for offset, e := range t.Exprs() {
		for _, err := range e.Check(v) {
			err.Offset += offset
			errs = append(errs, err)
		}
	}
	return errs
}

// Mentions reports whether t names one of the contexts, even where evaluation cannot reach.
func (t *Text) Mentions(contexts ...string) bool { return t.containsNode(OpContext, contexts) }

// Calls reports whether t calls one of the functions, named in lower case.
func (t *Text) Calls(functions ...string) bool { return t.containsNode(OpCall, functions) }

func (t *Text) containsNode(op Op, names []string) (found bool) {
	t.visitNodes(func(n *Node) { found = found || n.Op == op && slices.Contains(names, n.Name) })
	return found
}

// ListProperties returns the literal property names that follow a context in t, such as "build" in `needs.build`.
func (t *Text) ListProperties(context string) (names []string) {
	t.visitNodes(func(n *Node) {
		if n.Op == OpIndex && n.Args[0].Op == OpContext && n.Args[0].Name == context {
			if name, ok := n.Args[1].Value.(String); ok {
				names = append(names, string(name))
			}
		}
	})
	return names
}

// Exprs yields each expression of t, with its byte offset in [Text.String].
func (t *Text) Exprs() iter.Seq2[int, *Expr] {
	return func(yield func(int, *Expr) bool) {
		for _, p := range t.parts {
			if p.expr != nil && !yield(p.offset, p.expr) {
				return
			}
		}
	}
}

func (t *Text) visitNodes(visit func(*Node)) {
	for _, e := range t.Exprs() {
		Walk(e.root, func(n *Node) bool {
			visit(n)
			return true
		})
	}
}

// Eval returns the value of t, with the same guarantee as [Expr.Eval].
func (t *Text) Eval(scope *Scope) (Value, error) {
	switch {
	case t.parts == nil:
		return String(t.source), scope.chargeBudget(StepCost + len(t.source))
	case t.IsExpr():
		return t.parts[0].expr.Eval(scope)
	}
	ev := evaluator{scope: scope}
	pieces := make([]Value, len(t.parts))
	for i, p := range t.parts {
		pieces[i] = String(p.literal)
		if p.expr != nil {
			var err error
			if pieces[i], err = ev.evalNode(p.expr.root); err != nil {
				return nil, err
			}
		}
	}
	return ev.finishEvaluation(ev.concatValues(pieces))
}

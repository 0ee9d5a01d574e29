// Package exprtest generates expressions for property and differential tests.
package exprtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Contexts is a JSON object with the contexts that generated expressions name.
const Contexts = `{
  "github": {"ref": "refs/heads/Main", "n": 2, "flag": true, "off": false, "none": null, "key": "a", "json": "{\"a\": [1, \"b\"]}"},
  "needs": {"a": {"key": "b", "n": 0, "flag": false}, "b": {"key": "{0}", "n": 1.5, "list": ["x"]}},
  "matrix": {"key": "B", "flag": true, "json": "[", "list": ["a", 1, null, {"key": "ref"}, [true]], "none": ""},
  "secrets": {"a": "one", "b": "", "key": "ref"}
}`

var (
	literals = []string{
		"null", "true", "false", "0", "1", "2", "-1", "1.5", "0x10", "1e2", "NaN",
		"''", "'a'", "'B'", "'key'", "'1'", "' 2 '", "'true'", "'it''s'", "'refs/'", "'[1, 2]'",
	}
	references = []string{
		"github", "needs", "matrix", "secrets", "GitHub.Ref", "github.n", "github.flag", "github.off", "github.key", "github.json",
		"needs.a", "needs.a.key", "needs.a.flag", "needs.b.key", "needs.*", "matrix.key", "matrix.flag", "matrix.json",
		"matrix.list", "matrix.none", "secrets.a", "secrets.b", "secrets.key",
	}
	// In a shape, each _ is any expression, each @ one that can be indexed, and each ? a comparison.
	templates = []string{
		"_ && _", "_ || _", "_ && _ || _", "(_ || _) && _", "!_", "(_)", "_ == _", "_ != _", "_ < _", "_ <= _", "_ > _", "_ >= _",
		"@.key", "@.n", "@.list", "@.*", "@[*]", "@[_]", "secrets[_]",
		"contains(_, _)", "startsWith(_, _)", "endsWith(_, _)", "join(_)", "join(@, _)", "toJSON(_)", "fromJSON(_)", "fromJSON(toJSON(_))",
		"format('{0}-{1}', _, _)", "format('{{{1}}}', _, _)", "format(_, _)", "case(?, _, _)", "case(?, _, _, _, _)", "case(_, _, _)",
	}
)

// GenerateRandomExpression returns a well-formed expression. The same state of r gives the same one.
func GenerateRandomExpression(r *rand.Rand) string { return generateExpression(r, 1+r.IntN(4)) }

func generateExpression(r *rand.Rand, depth int) string {
	pick := func(list []string) string { return list[r.IntN(len(list))] }
	if depth == 0 || r.IntN(5) == 0 {
		return pick([]string{pick(literals), pick(references)})
	}
	var b strings.Builder
	for _, c := range pick(templates) {
		switch c {
		case '_':
			b.WriteString(generateExpression(r, depth-1))
		case '@':
			b.WriteString(pick([]string{pick(references), "(" + generateExpression(r, depth-1) + ")"}))
		case '?':
			fmt.Fprintf(&b, "(%s) == (%s)", generateExpression(r, depth-1), generateExpression(r, depth-1))
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

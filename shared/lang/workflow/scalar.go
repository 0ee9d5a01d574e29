package workflow

import (
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

const notPlain = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

// resolveScalar types a node by YAML 1.2's core schema, as the runner's
// YamlObjectReader does. The library's own typing partly follows YAML 1.1.
func (p *parser) resolveScalar(n *yaml.Node) (v expr.Value, ok bool) {
	tagged := n.Style&yaml.TaggedStyle != 0
	if tagged && n.Tag == "!!str" || !tagged && n.Style&notPlain != 0 {
		return expr.String(n.Value), true
	}
	v, tag := parsePlainScalar(n.Value)
	switch {
	case tagged && !strings.Contains(" !!null !!bool !!int !!float ", " "+n.Tag+" "):
		d := p.errorf(codes.YAMLTag, getNodePos(n), "the tag %.60s is not supported", n.Tag)
		if !strings.HasPrefix(n.Tag, "!!") {
			d.Help = "quote a value that starts with !"
		}
	case tagged && n.Style&notPlain != 0:
		p.errorf(codes.YAMLTag, getNodePos(n), "the tag %s needs a value without quotes", n.Tag)
	case tagged && n.Tag != tag && (n.Tag != "!!float" || !isDecimal(n.Value)):
		p.errorf(codes.YAMLTag, getNodePos(n), "%.60q does not fit the tag %s", n.Value, n.Tag)
	case tag == "":
		p.errorf(codes.InvalidValue, getNodePos(n), "%.60s does not fit in 32 bits", n.Value).setHelp("quote it to make it a string")
	default:
		return v, true
	}
	return nil, false
}

// parsePlainScalar returns the value and tag of unquoted text, or no tag for a number out of range.
func parsePlainScalar(text string) (v expr.Value, tag string) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil, "!!null"
	case "true", "True", "TRUE":
		return expr.Bool(true), "!!bool"
	case "false", "False", "FALSE":
		return expr.Bool(false), "!!bool"
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return expr.Number(math.Inf(1)), "!!float"
	case "-.inf", "-.Inf", "-.INF":
		return expr.Number(math.Inf(-1)), "!!float"
	case ".nan", ".NaN", ".NAN":
		return expr.Number(math.NaN()), "!!float"
	}
	v = expr.String(text)
	if !isDecimal(text) && !hasDigits(text, "0x", hexDigits) && !hasDigits(text, "0o", "01234567") {
		return v, "!!str"
	}
	switch n := expr.ToNumber(v); {
	case math.IsNaN(n):
		return nil, ""
	case isDecimal(text) && strings.ContainsAny(text, ".eE"):
		return expr.Number(n), "!!float"
	default:
		return expr.Number(n), "!!int"
	}
}

func isDecimal(text string) bool {
	return hasDigits(text, "", "0123456789+-.eE") && !math.IsNaN(expr.ToNumber(expr.String(text)))
}

// hasDigits reports whether text is prefix and then one or more of digits.
func hasDigits(text, prefix, digits string) bool {
	rest, ok := strings.CutPrefix(text, prefix)
	return ok && rest != "" && strings.IndexByte(digits, rest[0]) >= 0 && strings.TrimLeft(rest, digits) == ""
}

// formatNumber writes a [Template.Number]. Unlike a conversion to a string, it loses no digits.
func formatNumber(n expr.Number) string {
	if math.IsInf(float64(n), 0) {
		return expr.ToString(n)
	}
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

package expr

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// IsTruthy reports whether a known value counts as true.
func IsTruthy(v Value) bool {
	switch v := v.(type) {
	case nil:
		return false
	case Bool:
		return bool(v)
	case Number:
		return v != 0 && !math.IsNaN(float64(v))
	case String:
		return v != ""
	}
	return true
}

// ToString converts a known value as interpolation does.
func ToString(v Value) string {
	switch v := v.(type) {
	case Bool:
		return strconv.FormatBool(bool(v))
	case Number:
		return formatNumber(float64(v))
	case String:
		return string(v)
	case *Array:
		return "Array"
	case *Object:
		return "Object"
	}
	return ""
}

// formatNumber matches .NET's "G15", which the runner uses.
func formatNumber(n float64) string {
	switch {
	case n == 0:
		return "0"
	case math.IsInf(n, 1):
		return "Infinity"
	case math.IsInf(n, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(n, 'G', 15, 64)
}

// ToNumber converts a known value as comparisons do. A value that is not numeric gives NaN.
func ToNumber(v Value) float64 {
	switch v := v.(type) {
	case nil:
		return 0
	case Bool:
		if v {
			return 1
		}
		return 0
	case Number:
		return float64(v)
	case String:
		return parseNumber(string(v))
	}
	return math.NaN()
}

func parseNumber(text string) float64 {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return 0
	case text == "Infinity", text == "+Infinity":
		return math.Inf(1)
	case text == "-Infinity":
		return math.Inf(-1)
	case strings.HasPrefix(text, "0x"):
		return parseInt32(text[2:], 16)
	case strings.HasPrefix(text, "0o"):
		return parseInt32(text[2:], 8)
	case strings.Trim(text, "0123456789+-.eE") != "":
		return math.NaN() // ParseFloat knows more spellings than GitHub does
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil && !math.IsInf(n, 0) {
		return math.NaN()
	}
	return n
}

// parseInt32 wraps around as the runner does: 0xffffffff is -1.
func parseInt32(digits string, base int) float64 {
	n, err := strconv.ParseUint(digits, base, 32)
	if err != nil {
		return math.NaN()
	}
	return float64(int32(n))
}

// Equal is the == operator on known values.
func Equal(a, b Value) bool {
	if !IsScalar(a) || !IsScalar(b) {
		return a == b
	}
	order, ok := compareValues(a, b)
	return ok && order == 0
}

// compareValues orders two strings without regard to case, and anything else as numbers.
func compareValues(a, b Value) (order int, ok bool) {
	if a, ok := a.(String); ok {
		if b, ok := b.(String); ok {
			return compareFolded(string(a), string(b)), true
		}
	}
	x, y := ToNumber(a), ToNumber(b)
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

// foldCase is .NET's ordinal upper-casing, which never maps a letter into ASCII.
func foldCase(text string) string { return strings.Map(foldRune, text) }

func foldRune(r rune) rune {
	if upper := unicode.ToUpper(r); r < utf8.RuneSelf || upper >= utf8.RuneSelf {
		return upper
	}
	return r
}

// compareFolded compares foldCase(a) with foldCase(b), without allocating them.
func compareFolded(a, b string) int {
	for a != "" && b != "" {
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if x != y && foldRune(x) != foldRune(y) {
			return cmp.Compare(foldRune(x), foldRune(y))
		}
		a, b = a[xSize:], b[ySize:]
	}
	return cmp.Compare(len(a), len(b))
}

package expr

import (
	"fmt"
	"strings"
)

// ToJSON writes a known value as toJSON() does: indented by two spaces, with
// members in order.
func ToJSON(v Value) string {
	var b strings.Builder
	writeJSON(&b, v, "\n")
	return b.String()
}

func writeJSON(b *strings.Builder, v Value, newline string) {
	inner, count := newline+"  ", 0
	next := func() {
		count++
		if count > 1 {
			b.WriteByte(',')
		}
		b.WriteString(inner)
	}
	end := func(closer byte) {
		if count > 0 {
			b.WriteString(newline)
		}
		b.WriteByte(closer)
	}
	switch v := v.(type) {
	case String:
		writeJSONString(b, string(v))
	case Bool, Number:
		b.WriteString(ToString(v))
	case *Array:
		b.WriteByte('[')
		for _, item := range v.Items {
			next()
			writeJSON(b, item, inner)
		}
		end(']')
	case *Object:
		b.WriteByte('{')
		for key, member := range v.All() {
			next()
			writeJSONString(b, key)
			b.WriteString(": ")
			writeJSON(b, member, inner)
		}
		end('}')
	default:
		b.WriteString("null")
	}
}

// writeJSONString escapes what Json.NET does, which is not quite what encoding/json does.
func writeJSONString(b *strings.Builder, text string) {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	b.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			b.WriteByte('\\')
			b.WriteByte(letters[i])
		case r < ' ' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			fmt.Fprintf(b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
}

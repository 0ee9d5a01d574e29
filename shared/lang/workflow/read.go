package workflow

import (
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

// A parseContext is the state that a value inherits from its parents.
type parseContext struct {
	keyName      string             // the nearest key, for messages
	allowedNames *expr.AllowedNames // nil where expressions are not allowed
	end          diag.Pos           // of the node that follows; zero below an alias
}

// withEndBefore returns the context of a child node that has the given following siblings.
func (c parseContext) withEndBefore(siblings []*yaml.Node) parseContext {
	if len(siblings) > 0 && c.end != (diag.Pos{}) {
		c.end = getNodePos(siblings[0])
	}
	return c
}

// An extent is where a job or step ends. A job's key is in place even if its value is an alias.
type extent struct {
	end     diag.Pos
	isAlias bool
}

// readNode validates n against r. It returns nil if n itself is invalid; invalid children are nil in the result.
func (p *parser) readNode(n *yaml.Node, r *rule, context parseContext) (t *Template) {
	end := context.end
	if n.Kind == yaml.AliasNode {
		n, context.end = n.Alias, diag.Pos{}
	}
	if r.allowedNames != nil {
		context.allowedNames = r.allowedNames
	}
	switch {
	case n.Kind == yaml.ScalarNode:
		t = p.readScalar(n, r, context)
	case n.Kind == yaml.SequenceNode && r.items != nil:
		t = &Template{Pos: getNodePos(n), Items: make([]*Template, len(n.Content))}
		for i, item := range n.Content {
			t.Items[i] = p.readNode(item, r.items, context.withEndBefore(n.Content[i+1:]))
		}
	case n.Kind == yaml.SequenceNode:
		p.reportWrongType(n, "a sequence", r, context)
	case r.schemas != nil:
		t = p.readMapping(n, r, context)
		if r.recordsEnd {
			p.ends[t] = extent{end: end, isAlias: end != context.end}
		}
	default:
		p.reportWrongType(n, "a mapping", r, context)
	}
	if t != nil && r.check != nil {
		r.check(p, t)
	}
	return t
}

func (p *parser) reportWrongType(n *yaml.Node, actual string, r *rule, context parseContext) *collectedDiagnostic {
	d := p.errorf(codes.WrongType, getNodePos(n), "%.60s has %s, expected %s", context.keyName, actual, r.describeExpected())
	switch {
	case strings.HasPrefix(sliceFromPos(p.file.Text, getNodePos(n)), "{{"):
		d.Help = "an expression starts with ${{"
	case n.Kind == yaml.MappingNode && r.items != nil && r.items.schemas != nil:
		d.Help = `start each item with "- "`
	}
	return d
}

// newTemplate allocates in batches, since a file has one for every key and value.
func (p *parser) newTemplate(n *yaml.Node) *Template {
	if len(p.templatePool) == 0 {
		p.templatePool = make([]Template, 32)
	}
	t := &p.templatePool[0]
	p.templatePool, t.Pos = p.templatePool[1:], getNodePos(n)
	return t
}

func (p *parser) readScalar(n *yaml.Node, r *rule, context parseContext) *Template {
	v, ok := p.resolveScalar(n)
	if !ok {
		return nil
	}
	t := p.newTemplate(n)
	switch v := v.(type) {
	case nil:
		if r.scalars&nullScalar != 0 {
			return t
		}
	case expr.Bool:
		if r.scalars&boolScalar != 0 {
			t.Bool = new(bool(v))
			return t
		}
	case expr.Number:
		if r.scalars&numberScalar != 0 {
			t.Number = formatNumber(v)
			return t
		}
	}
	if t.Text = p.parseText(n, expr.ToString(v), r, context); t.Text == nil {
		return nil
	}
	text, isLiteral := t.Text.Literal()
	switch {
	case !isLiteral:
	case text == "" && (r.nonEmpty || r.values != nil && !r.allowUnknown || r.scalars&stringScalar == 0):
		p.errorf(codes.EmptyValue, t.Pos, "%.60s is empty, expected %s", context.keyName, r.describeExpected())
		return nil
	case r.scalars&stringScalar == 0:
		d := p.reportWrongType(n, expr.DescribeKind(v), r, context)
		if plain, _ := parsePlainScalar(text); plain != v && r.scalars&(boolScalar|numberScalar) != 0 {
			d.Help = "remove the quotes"
		}
		return nil
	case r.values != nil && !slices.Contains(r.values, text):
		p.selectReporter(r.allowUnknown)(codes.InvalidValue, t.Pos, "%.60s cannot be %.60q", context.keyName, text).
			setHelp("use %s", diag.JoinAlternatives(r.values)).suggestClosest(text, r.values)
		if !r.allowUnknown {
			return nil
		}
	case r.condition:
		t.Text = p.parseCondition(n, text, context)
	}
	return t
}

// A mappingReader reads the entries of one mapping.
type mappingReader struct {
	*parser
	rule    *rule
	schema  *mappingSchema // nil when the keys identify no schema
	context parseContext

	seen keySet
	// misspelledKeys lists the keys that are absent only because of a misspelling that was already reported.
	misspelledKeys []string
	hasDynamicKeys bool // keys may come from an expression or a merge
}

// commonKeys caches the parsed text of the keys that make up most of any file.
var commonKeys = sync.OnceValue(func() map[string]*expr.Text {
	texts := map[string]*expr.Text{}
	for name := range strings.FieldsSeq("name uses with run if env id shell path needs steps runs-on permissions contents") {
		texts[name], _ = expr.ParseText(name)
	}
	return texts
})

func (m *mappingReader) readKey(n *yaml.Node) *Template {
	text := commonKeys()[n.Value]
	if text == nil || n.Kind != yaml.ScalarNode || n.Style != 0 {
		return m.readNode(n, nonEmptyStringRule, parseContext{keyName: "a key", allowedNames: m.context.allowedNames})
	}
	t := m.newTemplate(n)
	t.Text = text
	return t
}

func (p *parser) readMapping(n *yaml.Node, r *rule, context parseContext) *Template {
	m := mappingReader{parser: p, rule: r, schema: selectSchema(n, r.schemas), context: context}
	t := p.newTemplate(n)
	t.Entries = make([]Entry, 0, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		m.context = context.withEndBefore(n.Content[i+2:])
		if e, ok := m.readEntry(n.Content[i], n.Content[i+1]); ok {
			t.Entries = append(t.Entries, e)
		} else {
			p.incomplete[t] = true
		}
	}
	m.checkRequired(t)
	return t
}

// selectSchema selects by the first key that identifies a schema, or else by the first key that only one schema has.
func selectSchema(n *yaml.Node, forms []*mappingSchema) *mappingSchema {
	if len(forms) == 1 {
		return forms[0]
	}
	var implied *mappingSchema
	for pair := range slices.Chunk(n.Content, 2) {
		name := pair[0].Value
		if pair[0].Alias != nil {
			name = pair[0].Alias.Value
		}
		owners := 0
		var owner *mappingSchema
		for _, f := range forms {
			if f.keys[0].name == name {
				return f
			}
			if f.findKey(name) != nil {
				owners, owner = owners+1, f
			}
		}
		if implied == nil && owners == 1 {
			implied = owner
		}
	}
	return implied
}

func (m *mappingReader) readEntry(keyNode, value *yaml.Node) (e Entry, ok bool) {
	if isInsert(keyNode.Value) && m.context.allowedNames != nil {
		m.hasDynamicKeys = true
		return Entry{Value: m.readNode(value, m.newInsertRule(), m.context)}, true
	}
	if e.Key = m.readKey(keyNode); e.Key == nil {
		return e, false
	}
	name, isLiteral := e.Key.Text.Literal()
	if !isLiteral {
		m.hasDynamicKeys = true
		e.Value = m.readNode(value, m.getComputedKeyRule(), m.context)
		return e, true
	}
	if first, isDuplicate := m.seen.addKey(name, e.Key.Pos.Line); isDuplicate {
		m.errorf(codes.DuplicateKey, e.Key.Pos, "%.60q is already defined on line %d", name, first)
		return e, false
	}

	r := m.findValueRule(name)
	switch {
	case name == "<<" && value.Kind != yaml.ScalarNode && (r == nil || r.items != r):
		m.hasDynamicKeys = true
		m.selectReporter(r == nil && m.rule.allowUnknown)(codes.MergeKey, e.Key.Pos, "GitHub does not support YAML merge keys").
			setHelp("use the alias as a whole value, or repeat its keys")
	case r == nil:
		m.reportUnknownKey(String{e.Key.Pos, name})
	default:
		e.Value = m.readNode(value, r, parseContext{name, m.context.allowedNames, m.context.end})
		return e, true
	}
	return e, false
}

func (m *mappingReader) findValueRule(name string) *rule {
	if m.schema == nil {
		if k := m.rule.findKey(name); k != nil {
			return k.rule
		}
		return nil
	}
	if k := m.schema.findKey(name); k != nil {
		return k.rule
	}
	return m.schema.additionalKeys
}

// getComputedKeyRule is the rule for the value of a key that an expression names.
func (m *mappingReader) getComputedKeyRule() *rule {
	if m.schema != nil && m.schema.keys == nil {
		return m.schema.additionalKeys
	}
	return newAnyRule()
}

// newInsertRule returns the rule for the value of `${{ insert }}`. GitHub parses it like the
// value of any computed key, and requires a mapping only when it evaluates it.
func (m *mappingReader) newInsertRule() *rule {
	return &rule{schemas: m.getComputedKeyRule().schemas}
}

func (m *mappingReader) reportUnknownKey(k String) {
	report := m.selectReporter(m.rule.allowUnknown)
	if m.rule.findKey(k.Text) != nil {
		report(codes.ConflictingKey, k.Pos, "%s cannot have %q", m.schema.description, k.Text)
		return
	}
	d, known := report(codes.UnknownKey, k.Pos, "unknown key %.60q", k.Text), listKeyNames(m.rule.schemas...)
	if m.schema != nil {
		d.Message, known = d.Message+" in "+m.schema.description, listKeyNames(m.schema)
		d.setHelp("use %s", diag.JoinAlternatives(known))
	}
	if closest := d.suggestClosest(k.Text, known); d.Severity == diag.Error {
		m.misspelledKeys = append(m.misspelledKeys, closest)
	}
}

func (m *mappingReader) checkRequired(t *Template) {
	if m.hasDynamicKeys {
		return
	}
	if m.schema == nil {
		var firstKeys []string
		for _, f := range m.rule.schemas {
			if slices.Contains(m.misspelledKeys, f.keys[0].name) {
				return
			}
			firstKeys = append(firstKeys, f.keys[0].name)
		}
		m.errorf(codes.MissingKey, t.Pos, "the mapping needs one of the keys %s", diag.JoinAlternatives(firstKeys))
		return
	}
	for _, k := range m.schema.keys {
		if !k.required || slices.Contains(m.misspelledKeys, k.name) {
			continue
		}
		if _, ok := t.findEntry(k.name); !ok {
			m.errorf(codes.MissingKey, t.Pos, "%s needs the key %q", m.schema.description, k.name)
		}
	}
}

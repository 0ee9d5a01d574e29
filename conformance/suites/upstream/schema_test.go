package upstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// These are black-box tests of the parser's tables. At each location that a schema describes,
// small files try every context, function, key, constant and value type, and the parser
// must reject exactly those that the schema does not allow.

func TestParse_MatchesSchema(t *testing.T) {
	checkSchema(t, "workflow-v1.0.json", "workflow-root-strict", 300, func(f diag.File) diag.List {
		_, diagnostics := workflow.Parse(f)
		return diagnostics
	})
}

func TestParseAction_MatchesSchema(t *testing.T) {
	checkSchema(t, "action-v1.0.json", "action-root", 35, func(f diag.File) diag.List {
		_, diagnostics := workflow.ParseAction(f)
		return diagnostics
	})
}

// A definition is one entry of GitHub's template schema.
type definition struct {
	Context       []string
	OneOf         []string `json:"one-of"`
	AllowedValues []string `json:"allowed-values"`
	String        *struct{ Constant string }
	Boolean       *struct{}
	Number        *struct{}
	Sequence      *struct {
		ItemType string `json:"item-type"`
	}
	Mapping *struct {
		Properties map[string]property
		LooseValue string `json:"loose-value-type"`
	}
}

type property struct {
	Type     string
	Required bool
}

func (p *property) UnmarshalJSON(text []byte) error {
	type long property
	if text[0] == '"' {
		return json.Unmarshal(text, &p.Type)
	}
	return json.Unmarshal(text, (*long)(p))
}

const builtInDefinitions = `{
	"string": {"string": {}}, "boolean": {"boolean": {}}, "number": {"number": {}},
	"sequence": {"sequence": {"item-type": "any"}}, "mapping": {"mapping": {"loose-value-type": "any"}},
	"any": {"one-of": ["string", "boolean", "number", "sequence", "mapping"]}
}`

type schema struct {
	Definitions     map[string]definition
	parse           func(diag.File) diag.List
	keys, constants []string // from all definitions
	locationCount   int
}

// A location is a position in an otherwise minimal file.
type location struct {
	path          string
	before, after string
	contexts      []string
	ancestors     []string // the enclosing definitions
}

func checkSchema(t *testing.T, file, root string, minLocationCount int, parse func(diag.File) diag.List) {
	s := &schema{parse: parse}
	text := harness.ReadFile(t, filepath.Join(harness.RequireFixtureSet(t, "github/schemas"), file))
	if err := cmp.Or(json.Unmarshal([]byte(text), s), json.Unmarshal([]byte(builtInDefinitions), &s.Definitions)); err != nil {
		t.Fatal(err)
	}
	for _, d := range s.Definitions {
		s.constants = append(s.constants, d.listConstants()...)
		if d.Mapping != nil {
			s.keys = slices.AppendSeq(s.keys, maps.Keys(d.Mapping.Properties))
		}
	}
	s.keys, s.constants = slices.Compact(slices.Sorted(slices.Values(s.keys))), slices.Compact(slices.Sorted(slices.Values(s.constants)))
	s.visit(t, root, location{path: "root"})
	assertMinimumCount(t, s.locationCount, minLocationCount)
}

func (d definition) listConstants() []string {
	if d.String != nil && d.String.Constant != "" {
		return []string{d.String.Constant}
	}
	return d.AllowedValues
}

// listAlternatives flattens one-of.
func (s *schema) listAlternatives(name string) []definition {
	d := s.Definitions[name]
	all := []definition{d}
	for _, option := range d.OneOf {
		all = append(all, s.listAlternatives(option)...)
	}
	return all
}

func (s *schema) visit(t *testing.T, name string, loc location) {
	if slices.Contains(loc.ancestors, name) {
		return
	}
	options := s.listAlternatives(name)
	loc.ancestors, loc.contexts = append(slices.Clip(loc.ancestors), name), slices.Concat(loc.contexts, options[0].Context)
	s.locationCount++
	t.Run(loc.path, func(t *testing.T) {
		if mismatches := slices.Concat(s.probeExpressions(loc), s.probeValues(loc, options), s.probeKeys(loc, options)); mismatches != nil {
			reportMismatch(t, newMismatch("acceptance", "%s", strings.Join(mismatches, "; ")))
		} else {
			reportMismatch(t, nil)
		}
	})
	if name == "any" {
		return
	}
	for _, d := range options {
		if d.Sequence != nil {
			s.visit(t, d.Sequence.ItemType, loc.descend("[]", "[", "]"))
		}
		if d.Mapping == nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(d.Mapping.Properties)) {
			s.visit(t, d.Mapping.Properties[key].Type, loc.descend(d.formatPathSegment(key, options), "{"+d.formatMappingPrefix(key)+key+": ", "}"))
		}
		if d.Mapping.LooseValue != "" {
			s.visit(t, d.Mapping.LooseValue, loc.descend(".*", "{x: ", "}"))
		}
	}
}

func (loc location) descend(step, open, end string) location {
	loc.path, loc.before, loc.after = loc.path+step, loc.before+open, end+loc.after
	return loc
}

// getDiscriminator returns the key that distinguishes a mapping from its alternatives.
func (d definition) getDiscriminator() string {
	for _, key := range []string{"runs-on", "run", "uses", "wait", "wait-all", "cancel", "parallel", "main", "plugin", "image", "steps"} {
		if _, ok := d.Mapping.Properties[key]; ok {
			return key
		}
	}
	return ""
}

func (d definition) formatPathSegment(key string, options []definition) string {
	mappings := slices.DeleteFunc(slices.Clone(options), func(d definition) bool { return d.Mapping == nil })
	if len(mappings) > 1 && d.getDiscriminator() != key {
		return "(" + d.getDiscriminator() + ")." + key
	}
	return "." + key
}

// formatMappingPrefix returns the leading entry that selects this alternative.
func (d definition) formatMappingPrefix(key string) string {
	if discriminator := d.getDiscriminator(); discriminator != "" && discriminator != key {
		return discriminator + ": x, "
	}
	return ""
}

// probeText writes text on line 2, and describes a mismatch if the parser reports one of codes for allowed text, or none for disallowed text.
func (s *schema) probeText(loc location, text string, allowed bool, codes ...string) []string {
	diagnostics := s.parse(diag.File{Path: "probe", Text: loc.before + "\n " + text + "\n " + loc.after})
	isRejected := slices.ContainsFunc(diagnostics, func(d *diag.Diagnostic) bool {
		return d.Code == "yaml-syntax" || d.Line == 2 && slices.Contains(codes, d.Code)
	})
	if isRejected == allowed {
		return []string{fmt.Sprintf("%s: allowed by the schema: %t, got %v", text, allowed, diagnostics)}
	}
	return nil
}

func (s *schema) probeExpressions(loc location) (mismatches []string) {
	for use := range strings.FieldsSeq("github inputs vars needs strategy matrix secrets steps job jobs runner env " +
		"always() success() failure() cancelled() success(1) hashFiles(1) hashFiles()") {
		name, argument, isCall := strings.Cut(use, "(")
		allowed := slices.ContainsFunc(loc.contexts, func(c string) bool {
			counts, ok := strings.CutPrefix(c, name+"(")
			return c == use || ok && isCall && (argument == ")" && counts[0] == '0' || argument != ")" && counts != "0,0)")
		})
		mismatches = append(mismatches, s.probeText(loc, `"${{ `+use+` }}"`, allowed,
			"expression-not-allowed", "context-not-allowed", "function-not-allowed", "argument-count")...)
	}
	return mismatches
}

func (s *schema) probeValues(loc location, options []definition) (mismatches []string) {
	var constants []string
	var anyString, boolean, number, sequence, mapping bool
	for _, d := range options {
		constants, anyString = append(constants, d.listConstants()...), anyString || d.String != nil && d.listConstants() == nil
		boolean, number = boolean || d.Boolean != nil, number || d.Number != nil
		sequence, mapping = sequence || d.Sequence != nil, mapping || d.Mapping != nil
	}
	text := anyString || constants != nil // any scalar converts to a string
	for value, allowed := range map[string]bool{"x": text, "true": text || boolean, "1": text || number, "[]": sequence, "{}": mapping} {
		mismatches = append(mismatches, s.probeText(loc, value, allowed, "wrong-type")...)
	}
	if constants != nil {
		for _, constant := range s.constants {
			mismatches = append(mismatches, s.probeText(loc, constant, slices.Contains(constants, constant), "invalid-value")...)
		}
	}
	return mismatches
}

func (s *schema) probeKeys(loc location, options []definition) (mismatches []string) {
	for _, d := range options {
		if d.Mapping == nil || d.Mapping.LooseValue != "" {
			continue
		}
		for _, key := range s.keys {
			_, allowed := d.Mapping.Properties[key]
			mismatches = append(mismatches, s.probeText(loc.descend("", "{"+d.formatMappingPrefix(key), "}"), key+": x", allowed, "unknown-key", "conflicting-key", "ignored-filter")...)
		}
	}
	return mismatches
}

package main

import (
	"reflect"

	"github.com/gha-project/gha/shared/app/validate"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func newEnumBuilder(values ...any) func() *schema {
	return func() *schema { return &schema{Type: "string", Enum: values} }
}

func newPatternBuilder(pattern string) func() *schema {
	return func() *schema { return &schema{Type: "string", Pattern: pattern} }
}

func newSingleKeyObject(name string, value *schema) *schema {
	return &schema{Type: "object", Required: []string{name}, Properties: map[string]*schema{name: value}, AdditionalProperties: false}
}

func buildScopesSchema() *schema {
	s := &schema{Type: "object", Description: "The level of each repository scope.", Properties: map[string]*schema{}, AdditionalProperties: false}
	for name := range permissions.NewAllScopes(permissions.Read) {
		s.Properties[name] = &schema{Description: "The level of this scope.", Type: "string", Enum: []any{permissions.Read, permissions.Write, "none"}}
	}
	return s
}

// newReflector returns a reflector with overrides for types that have custom encodings, and for fields whose Go type allows invalid values.
func newReflector(src *source, tag string) *reflector {
	profile := newEnumBuilder(config.Local, config.Hosted, config.SelfHosted)
	r := &reflector{source: src, tag: tag}
	r.types = map[string]func() *schema{
		"config.Isolate":     newEnumBuilder(config.IsolateNever, config.IsolateForks, config.IsolateAlways),
		"diag.Pos":           newPatternBuilder(`^\d+:\d+$`),
		"expr.Text":          func() *schema { return &schema{Type: "string", Description: "Text, with any expressions in ${{ }}."} },
		"stream.JSONValue":   r.buildJSONValueSchema,
		"stream.Digest":      newPatternBuilder(`^sha256:[0-9a-f]{64}$`),
		"time.Time":          func() *schema { return &schema{Type: "string", Format: "date-time"} },
		"permissions.Scopes": buildScopesSchema,
	}
	r.fields = map[string]func() *schema{
		"config.CacheVolume.Size":   newPatternBuilder(config.SizePattern),
		"config.Config.Policy":      func() *schema { return r.reflectType(reflect.TypeFor[config.Policy]()) },
		"config.Config.Profile":     profile,
		"config.Placement.Image":    newPatternBuilder(config.ImagePattern),
		"config.Placement.Platform": newPatternBuilder(config.PlatformPattern),
		"stream.Admission.Profile":  profile,
		"stream.Begin.Format":       func() *schema { return &schema{Const: stream.Format} },
		"stream.Grants.Token": func() *schema {
			return &schema{AnyOf: []*schema{r.reflectType(reflect.TypeFor[stream.Token]()), {Type: "null"}}}
		},
		"stream.Runner.OS":         newEnumBuilder("linux", "macos", "windows"),
		"stream.RecordHeader.Kind": newEnumBuilder(),
		"workflow.Permissions.All": newEnumBuilder(permissions.Read, permissions.Write),
	}
	return r
}

func (r *reflector) buildJSONValueSchema() *schema {
	return &schema{
		Description: "An expression's value. Scalars and sequences are themselves. A mapping has its `entries`, in order.",
		AnyOf: []*schema{
			{Type: "null"}, {Type: "boolean"}, {Type: "number"}, {Type: "string"}, r.reflectType(reflect.TypeFor[[]stream.JSONValue]()),
			newSingleKeyObject("entries", r.reflectType(reflect.TypeFor[stream.Pairs]())),
			newSingleKeyObject("number", newEnumBuilder("NaN", "Infinity", "-Infinity")()),
			newSingleKeyObject("unknown", &schema{Const: true}),
		},
	}
}

// buildConfigSchema uses no $ref, because some TOML editors resolve it incorrectly.
func buildConfigSchema(src *source) *schema {
	r := newReflector(src, "toml")
	r.types["config.AllowList"] = func() *schema { return &schema{Type: "array", Items: newPatternBuilder(".")()} }
	s := r.reflectType(reflect.TypeFor[config.Config]())
	runner := s.Properties["runners"].Items
	runner.AnyOf = []*schema{new(schema).addRequired("runs-on"), new(schema).addRequired("job", "queue")}
	runner.Properties["cache"].addRequired("paths")
	s.Title = "gha's configuration"
	return s
}

func buildStreamSchema(src *source) *schema {
	r := newReflector(src, "json")
	r.defs = map[string]*schema{}
	kinds := &schema{Type: "string"}
	s := &schema{
		Title: "A record of gha's stream", Description: "Each line of a stream is one record. It starts with `begin` and stops with `end`.",
		Type: "object", Required: []string{"kind"}, Properties: map[string]*schema{"kind": kinds}, Defs: r.defs,
	}
	for _, record := range []struct {
		kind  string
		value any
	}{
		{"begin", &stream.Begin{}}, {"event", &stream.Event{}}, {"facts", &stream.Facts{}}, {"workflow", &stream.Workflow{}},
		{"lock", &stream.Lock{}}, {"job", &stream.Job{}}, {"plan", &stream.Plan{}}, {"deferred", &stream.Deferred{}},
		{"diagnostic", &diag.Diagnostic{}}, {"admission", &stream.Admission{}}, {"result", &stream.Result{}}, {"end", &struct{}{}},
	} {
		body, kind := r.defineType(reflect.TypeOf(record.value).Elem()).addRequired("kind"), &schema{Const: record.kind}
		if _, hasDigest := record.value.(stream.DigestedRecord); hasDigest {
			body.addRequired("digest")
		}
		body.Properties["kind"] = kind
		r.defs[record.kind] = body
		kinds.Enum = append(kinds.Enum, record.kind)
		// Unlike oneOf, if/then makes a validator report only the errors for the record's own kind.
		s.AllOf = append(s.AllOf, &schema{
			If:   &schema{Required: []string{"kind"}, Properties: map[string]*schema{"kind": kind}},
			Then: &schema{Ref: "#/$defs/" + record.kind},
		})
	}
	return s
}

func buildValidateSchema(src *source) *schema {
	r := newReflector(src, "json")
	r.defs = map[string]*schema{}
	s := r.reflectType(reflect.TypeFor[validate.Report]())
	s.Title, s.Defs = "A line of gha validate --format json", r.defs
	return s
}

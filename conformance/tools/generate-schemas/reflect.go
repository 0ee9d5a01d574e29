package main

import (
	"reflect"
	"slices"
	"strings"
)

// A schema has the keywords that we use.
type schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Ref         string `json:"$ref,omitempty"`

	Type    string  `json:"type,omitempty"`
	Const   any     `json:"const,omitempty"`
	Enum    []any   `json:"enum,omitempty"`
	Format  string  `json:"format,omitempty"`
	Pattern string  `json:"pattern,omitempty"`
	Minimum *uint64 `json:"minimum,omitempty"`
	Maximum uint64  `json:"maximum,omitempty"`
	Items   *schema `json:"items,omitempty"`

	Required             []string           `json:"required,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // false, or a schema

	AnyOf []*schema          `json:"anyOf,omitempty"`
	AllOf []*schema          `json:"allOf,omitempty"`
	If    *schema            `json:"if,omitempty"`
	Then  *schema            `json:"then,omitempty"`
	Defs  map[string]*schema `json:"$defs,omitempty"`
}

// A reflector builds the schemas of Go types for one encoding.
type reflector struct {
	*source
	tag string // "json" or "toml"
	// defs holds each named type. If it is nil, the types are inlined.
	defs map[string]*schema
	// types and fields override reflection. They have the same keys as a [source].
	types, fields map[string]func() *schema
}

func (r *reflector) reflectType(t reflect.Type) *schema {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := t.String()
	if r.defs == nil || !strings.HasPrefix(t.PkgPath(), "github.com/gha-project/gha") {
		return r.defineType(t)
	}
	if r.defs[name] == nil {
		r.defs[name] = &schema{} // first, because a type can contain itself
		*r.defs[name] = *r.defineType(t)
	}
	return &schema{Ref: "#/$defs/" + name}
}

func (r *reflector) defineType(t reflect.Type) *schema {
	s := r.reflectStructure(t)
	if s.Description == "" {
		s.Description = r.formatDescription(t.String(), t, r.tag)
	}
	return s
}

func (r *reflector) reflectStructure(t reflect.Type) *schema {
	if override := r.types[t.String()]; override != nil {
		return override()
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return &schema{Type: "boolean"}
	case t.Kind() == reflect.String:
		return &schema{Type: "string", Enum: r.constants[t.String()]}
	case zero.CanInt():
		return &schema{Type: "integer"}
	case zero.CanUint():
		return &schema{Type: "integer", Minimum: new(uint64), Maximum: 1<<t.Bits() - 1}
	case zero.CanFloat():
		return &schema{Type: "number"}
	case t.Kind() == reflect.Slice:
		return &schema{Type: "array", Items: r.reflectType(t.Elem())}
	case t.Kind() == reflect.Map:
		return &schema{Type: "object", AdditionalProperties: r.reflectType(t.Elem())}
	}
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: false}
	r.addFields(s, t)
	return s
}

func (r *reflector) addFields(s *schema, t reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get(r.tag), ",")
		key := t.String() + "." + field.Name
		switch {
		case field.Anonymous && name == "":
			r.addFields(s, field.Type)
			continue
		case !field.IsExported() || name == "-":
			continue
		case r.fields[key] != nil:
			s.Properties[name] = r.fields[key]()
		default:
			s.Properties[name] = r.reflectType(field.Type)
		}
		if text := r.formatDescription(key, t, r.tag); text != "" {
			s.Properties[name].Description = text
		}
		if r.tag == "json" && !strings.Contains(options, "omit") {
			s.addRequired(name)
		}
	}
}

func (s *schema) addRequired(names ...string) *schema {
	s.Required = slices.Compact(slices.Sorted(slices.Values(append(s.Required, names...))))
	return s
}

package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A schema has the JSON Schema keywords that the reference shows.
type schema struct {
	Description string             `json:"description"`
	Type        string             `json:"type"`
	Enum        []string           `json:"enum"`
	Required    []string           `json:"required"`
	Items       *schema            `json:"items"`
	Properties  map[string]*schema `json:"properties"`
	MapValues   *schema            `json:"additionalProperties"`
}

// A keyTable is one TOML table of a configuration file.
type keyTable struct {
	Header      string // such as "[run]" or "[[runners]]"; empty for the top level
	Description string
	Keys        []key
}

type key struct {
	Name, Type, Description string
	IsRequired              bool
}

// listKeyTables returns the tables that the schema at schemaPath describes, parents first.
func listKeyTables(schemaPath string) ([]keyTable, error) {
	text, err := os.ReadFile(schemaPath)
	if err != nil {
		return nil, err
	}
	var root schema
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, fmt.Errorf("parse %s: %w", schemaPath, err)
	}
	return collectTables(&root, "", keyTable{}), nil
}

// UnmarshalJSONFrom decodes a schema. A boolean schema has no keywords.
func (s *schema) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return decoder.SkipValue()
	}
	type keywords schema
	return json.UnmarshalDecode(decoder, (*keywords)(s))
}

// collectTables adds the keys of object to table, and returns table followed by the nested tables.
// prefix is the dotted path of object, with a trailing dot.
func collectTables(object *schema, prefix string, table keyTable) []keyTable {
	var nested []keyTable
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		value, path := object.Properties[name], prefix+name
		addTable := func(s *schema, path, headerFormat string) {
			child := keyTable{Header: fmt.Sprintf(headerFormat, path), Description: value.Description}
			nested = append(nested, collectTables(s, path+".", child)...)
		}
		switch {
		case value.isTable():
			addTable(value, path, "[%s]")
		case value.Items.isTable():
			addTable(value.Items, path, "[[%s]]")
		case value.MapValues.isTable():
			addTable(value.MapValues, path+".NAME", "[%s]")
		default:
			table.Keys = append(table.Keys, key{name, value.describeType(), value.Description, slices.Contains(object.Required, name)})
		}
	}
	return append([]keyTable{table}, nested...)
}

// isTable reports whether s gets a section of its own. s may be nil.
func (s *schema) isTable() bool { return s != nil && len(s.Properties) > 0 && !s.isScopeMap() }

func (s *schema) isScopeMap() bool {
	contents := s.Properties["contents"]
	return contents != nil && slices.Contains(contents.Enum, "read")
}

func (s *schema) describeType() string {
	switch {
	case s.isScopeMap():
		return "table of scopes, each `read`, `write` or `none`"
	case len(s.Enum) > 0:
		return "one of `" + strings.Join(s.Enum, "`, `") + "`"
	case s.Type == "array":
		return "array of " + s.Items.Type + "s"
	case s.Type == "object":
		return "table of " + s.MapValues.Type + "s"
	}
	return s.Type
}

package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/gha-project/gha/shared/lang/diag"
)

// Decode is [toml.Decode], with clear errors for an unknown key, a key that occurs
// in two letter cases, and a table or a list where another type is expected.
func Decode(text string, target any) (toml.MetaData, error) {
	var document map[string]any
	if _, err := toml.Decode(text, &document); err != nil {
		return toml.MetaData{}, err
	}
	if err := checkShape(nil, document, reflect.TypeOf(target)); err != nil {
		return toml.MetaData{}, err
	}
	return toml.Decode(text, target)
}

func checkShape(keyPath toml.Key, value any, t reflect.Type) error {
	if t == reflect.TypeFor[*toml.Primitive]() {
		t = reflect.TypeFor[Policy]()
	}
	table, isTable := value.(map[string]any)
	switch list := reflect.ValueOf(value); {
	case t.Kind() == reflect.Pointer:
		return checkShape(keyPath, value, t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[toml.Unmarshaler]()): // the type validates itself
	case t.Kind() == reflect.Slice && list.Kind() != reflect.Slice:
		if t.Elem().Kind() == reflect.Struct {
			return fmt.Errorf("%s must be a list of tables, each under [[%[1]s]]", keyPath)
		}
		return fmt.Errorf("%s must be a list", keyPath)
	case t.Kind() == reflect.Slice:
		for i := range list.Len() {
			if err := checkShape(keyPath, list.Index(i).Interface(), t.Elem()); err != nil {
				return err
			}
		}
	case (t.Kind() == reflect.Map || t.Kind() == reflect.Struct) && !isTable:
		return fmt.Errorf("%s must be a table", keyPath)
	case t.Kind() == reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if err := checkShape(append(keyPath, key), table[key], t.Elem()); err != nil {
				return err
			}
		}
	case t.Kind() == reflect.Struct:
		return checkKeys(keyPath, table, t)
	case isTable || list.Kind() == reflect.Slice:
		return fmt.Errorf("%s must be a single value", keyPath)
	}
	return nil
}

func checkKeys(keyPath toml.Key, table map[string]any, t reflect.Type) error {
	knownKeys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("toml"); name != "" && name != "-" {
			knownKeys[name] = field.Type
		}
	}
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name, keyPath := strings.ToLower(key), append(keyPath, key)
		if knownKeys[name] == nil {
			return newUnknownKeyError(keyPath.String(), key, knownKeys)
		} else if seen[name] {
			return fmt.Errorf("%s is defined twice: keys are case-insensitive", keyPath)
		}
		seen[name] = true
		if err := checkShape(keyPath, table[key], knownKeys[name]); err != nil {
			return err
		}
	}
	return nil
}

// newUnknownKeyError returns the error for a key whose last part is not in knownKeys.
func newUnknownKeyError[V any](key, lastPart string, knownKeys map[string]V) error {
	if suggestion, ok := diag.FindClosest(lastPart, slices.Sorted(maps.Keys(knownKeys))); ok {
		return fmt.Errorf("unknown key %q: did you mean %q?", key, suggestion)
	}
	return fmt.Errorf("unknown key %q", key)
}

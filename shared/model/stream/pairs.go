package stream

import (
	"encoding/json"
	"errors"
	"math"

	"github.com/gha-project/gha/shared/lang/expr"
)

// Pairs is a mapping whose order matters. jq's from_entries turns it into an object.
type Pairs []Pair

// A Pair is one member of [Pairs].
type Pair struct {
	Key   string    `json:"key"`
	Value JSONValue `json:"value"`
}

// NewPairs returns the members of an object.
func NewPairs(object *expr.Object) Pairs {
	pairs := make(Pairs, 0, object.Len())
	for key, v := range object.All() {
		pairs = append(pairs, Pair{key, JSONValue{v}})
	}
	return pairs
}

// ToObject returns the pairs as an expression value.
func (p Pairs) ToObject() *expr.Object {
	object := expr.NewObject()
	for _, pair := range p {
		object.Set(pair.Key, pair.Value.Value)
	}
	return object
}

// A JSONValue is an expression value in JSON. Scalars and sequences are encoded directly. A mapping, a
// non-finite number or an unknown value is encoded as a tagged object.
type JSONValue struct{ expr.Value }

type taggedValue struct {
	Entries Pairs  `json:"entries,omitzero"`  // a mapping
	Number  string `json:"number,omitempty"`  // NaN or an infinity
	Unknown bool   `json:"unknown,omitempty"` // only in plans made for validation
}

// MarshalJSON implements [json.Marshaler].
func (d JSONValue) MarshalJSON() ([]byte, error) {
	switch v := d.Value.(type) {
	case *expr.Unknown:
		return json.Marshal(taggedValue{Unknown: true})
	case *expr.Object:
		return json.Marshal(taggedValue{Entries: NewPairs(v)})
	case *expr.Array:
		items := make([]JSONValue, len(v.Items))
		for i, item := range v.Items {
			items[i].Value = item
		}
		return json.Marshal(items)
	case expr.Number:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return json.Marshal(taggedValue{Number: expr.ToString(v)})
		}
		return json.Marshal(v + 0) // adding zero turns -0, which jq may rewrite, into 0
	}
	return json.Marshal(d.Value)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (d *JSONValue) UnmarshalJSON(data []byte) error {
	v, err := expr.ParseJSON(string(data))
	if err == nil {
		d.Value, err = decodeValue(v)
	}
	return err
}

func decodeValue(v expr.Value) (_ expr.Value, err error) {
	switch v := v.(type) {
	case *expr.Array:
		for i, item := range v.Items {
			if v.Items[i], err = decodeValue(item); err != nil {
				return nil, err
			}
		}
	case *expr.Object:
		return decodeTaggedValue(v)
	}
	return v, nil
}

func decodeTaggedValue(wrapper *expr.Object) (expr.Value, error) {
	entries, ok := wrapper.Get("entries").(*expr.Array)
	switch {
	case wrapper.Get("unknown") != nil:
		return expr.Anything, nil
	case wrapper.Get("number") != nil:
		return expr.Number(expr.ToNumber(wrapper.Get("number"))), nil
	case !ok:
		return nil, errors.New(`expected "entries", "number" or "unknown" in an encoded value`)
	}
	object := expr.NewObject()
	for _, item := range entries.Items {
		entry, _ := item.(*expr.Object)
		v, err := decodeValue(entry.Get("value"))
		if err != nil {
			return nil, err
		}
		object.Set(expr.ToString(entry.Get("key")), v)
	}
	return object, nil
}

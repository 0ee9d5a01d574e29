package matrix_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/matrix"
)

const sixteen = "[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15]"

func expandJSON(text string, budget *expr.Budget) ([]matrix.Row, error) {
	v, err := expr.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	object, _ := v.(*expr.Object)
	return matrix.Expand(object, budget)
}

func TestExpand(t *testing.T) {
	compact := strings.NewReplacer("\n", "", " ", "", `"`, "")
	for text, expected := range map[string][]string{
		`{"b": [1, 2], "a": [3, 4]}`:                                        {"{b:1,a:3} 1 3", "{b:1,a:4} 1 4", "{b:2,a:3} 2 3", "{b:2,a:4} 2 4"},
		`{"a": [{"x": 1, "y": 2}, {"x": 3}], "exclude": [{"a": {"x": 1}}]}`: {"{a:{x:3}} 3"},
		`{"a": [1], "exclude": [{"a": 1}]}`:                                 nil,
		`{"a": [1], "exclude": [{"a": 1}], "include": [{"a": 1}]}`:          {"{a:1} 1"},
		`{"include": [{"a": 1}, {"a": 1, "b": 2}]}`:                         {"{a:1} 1", "{a:1,b:2} 1 2"},
		// An added value can be replaced, an original one cannot, and an added row is left alone.
		`{"a": [1, 2], "include": [{"c": 5}, {"a": 2, "c": 6}, {"a": 3}, {"a": 3, "c": 7}]}`: {"{a:1,c:5} 1", "{a:2,c:6} 2", "{a:3} 3", "{a:3,c:7} 3 7"},
	} {
		rows, err := expandJSON(text, nil)
		var actual []string
		for _, row := range rows {
			actual = append(actual, compact.Replace(expr.ToJSON(row.Values))+" "+strings.Join(row.Label, " "))
		}
		if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
			t.Errorf("%s: error %v: %s", text, err, diff)
		}
	}
}

func TestExpand_RejectsInvalidMatrix(t *testing.T) {
	for text, key := range map[string]string{
		`{}`: "", `{"a": []}`: "a", `{"a": 1}`: "a", `{"include": [1]}`: "include", `{"a": [1], "exclude": [{"b": 1}]}`: "exclude",
	} {
		_, err := expandJSON(text, nil)
		if matrixErr, ok := errors.AsType[*matrix.Error](err); !ok || matrixErr.Key != key || matrixErr.TooLarge {
			t.Errorf("%s: got %#v, expected an error at %q", text, err, key)
		}
	}
}

func TestLimits(t *testing.T) {
	const grid = `{"a": ` + sixteen + `, "b": ` + sixteen
	for _, rest := range []string{`}`, `, "c": [1, 2], "exclude": [{"c": 1}]}`} {
		if rows, err := expandJSON(grid+rest, nil); len(rows) != matrix.MaxRows {
			t.Errorf("%s: got %d rows (error %v)", rest, len(rows), err)
		}
	}
	for _, rest := range []string{`, "c": [1, 2]}`, `, "include": [{"a": 16}]}`} {
		_, err := expandJSON(grid+rest, nil)
		if matrixErr, ok := errors.AsType[*matrix.Error](err); !ok || !matrixErr.TooLarge {
			t.Errorf("%s: got %v, expected it too large", rest, err)
		}
	}
	if _, err := expandJSON(grid+`}`, expr.NewBudget(10_000)); !errors.Is(err, expr.ErrOverBudget) {
		t.Errorf("got %v, expected it over budget", err)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add(`{"a": [1, {"b": [2]}], "exclude": [{"a": {"b": [2]}}], "include": [{"c": null}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if rows, _ := expandJSON(text, expr.NewBudget(1<<20)); len(rows) > matrix.MaxRows {
			t.Errorf("got %d rows", len(rows))
		}
	})
}

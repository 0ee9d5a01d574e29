package workflow_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

func TestWalk_VisitsPartialWorkflowWithEndPositions(t *testing.T) {
	w, diagnostics := workflow.DefaultLimits().ParsePartial(diag.File{Text: `on: push
jobs:
  a:
    steps:
      - &first {run: make}
      - run: ${{ nonsense }}
        name: second
    runs-on: linux
  b: {runs-on: linux, steps: [*first]}
env: {A: b}
`})
	if len(diagnostics) != 1 || diagnostics[0].Code != "unknown-context" {
		t.Fatalf("got %v, expected one unknown-context error", diagnostics)
	}
	var actual []string
	workflow.Walk(w, workflow.Visitor{
		Job: func(job *workflow.Job) { actual = append(actual, fmt.Sprint("job ", job.ID, job.Pos, job.End)) },
		Step: func(job *workflow.Job, step *workflow.Step) {
			actual = append(actual, fmt.Sprint("step of ", job.ID, step.End))
		},
		Template: func(field workflow.Field) { actual = append(actual, field.Key) },
	})
	expected := []string{
		"env",
		"job a{3 3} {9 3}", "runs-on", "step of a{6 9}", "run", "step of a{8 5}", "name",
		"job b{9 3} {10 1}", "runs-on", "step of b{0 0}", "run",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// populateTemplates sets every template that is reachable from v, and returns their number.
func populateTemplates(v reflect.Value) (count int) {
	switch {
	case v.Type() == reflect.TypeFor[*workflow.Template]():
		v.Set(reflect.ValueOf(&workflow.Template{}))
		return 1
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return populateTemplates(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		return populateTemplates(v.Index(0))
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			count += populateTemplates(field)
		}
	}
	return count
}

// A field that is added to the model but not to its Templates method fails this test.
func TestWalk_VisitsEveryTemplateOfTheModel(t *testing.T) {
	var w workflow.Workflow
	var a workflow.Action
	expected := populateTemplates(reflect.ValueOf(&w).Elem()) + populateTemplates(reflect.ValueOf(&a).Elem())
	expected-- // Trigger.Secrets shares the type Input, but a secret has no default
	actual := 0
	visitor := workflow.Visitor{Template: func(workflow.Field) { actual++ }}
	workflow.Walk(&w, visitor)
	workflow.WalkAction(&a, visitor)
	if actual != expected {
		t.Errorf("visited %d templates, expected %d", actual, expected)
	}
}

package workflow_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// evalContainers evaluates a job's container and services, with vars.x as given.
func evalContainers(t *testing.T, keys string, x expr.Value) ([]*workflow.Container, error) {
	w, diagnostics := workflow.Parse(diag.File{Text: oneJob + "    " + keys})
	if w == nil {
		t.Fatal(diagnostics)
	}
	scope := &expr.Scope{Context: func(string) expr.Value { return expr.NewObject().Set("x", x) }}
	if job := w.Jobs[0]; job.Container == nil {
		return job.Services.AsServices(scope)
	}
	c, err := w.Jobs[0].Container.AsContainer(scope)
	return []*workflow.Container{c}, err
}

func TestContainers(t *testing.T) {
	for keys, expected := range map[string][]*workflow.Container{
		"container: docker://node:24": {{Image: "node:24"}},
		"container: ${{ vars.none }}": {nil},
		"container: {image: a, options: -t, env: {N: 1}, ports: [80], volumes: ['v:/v'], credentials: {username: u, password: '${{ vars.x }}'}}": {{
			Image: "a", Options: "-t", Env: []envvar.Var{{Name: "N", Value: "1"}}, Ports: []string{"80"}, Volumes: []string{"v:/v"}, Username: "u", Password: "p",
		}},
		"services: {db: {image: pg, entrypoint: e, command: c}, off: '${{ vars.none }}', cache: redis}": {
			{Name: "db", Image: "pg", Entrypoint: "e", Command: "c"}, {Name: "cache", Image: "redis"},
		},
		"name: none": nil,
	} {
		actual, err := evalContainers(t, keys, expr.String("p"))
		if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: error %v (-expected +actual):\n%s", keys, err, diff)
		}
	}
}

func TestAsContainer_RejectsInvalidValue(t *testing.T) {
	for x, expected := range map[string]string{
		`{"image": "a", "command": "c"}`:                  `unknown key "command"`,
		`{"image": ["a"]}`:                                "expected a string",
		`{"image": "a", "credentials": {"user": "b"}}`:    `unknown key "user"`,
		`{"image": "a", "credentials": {"password": []}}`: "expected a string",
		`["a"]`: "expected a mapping",
	} {
		v, _ := expr.ParseJSON(x)
		if _, err := evalContainers(t, "container: ${{ vars.x }}", v); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", x, err, expected)
		}
	}
}

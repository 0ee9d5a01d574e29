package upstream

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/expr/exprtest"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// An npmResponse is the output of npm/driver.ts for one input.
type npmResponse struct{ Failed, Text string }

func runNPMDriver(t *testing.T, contexts string, inputs []string) (responses []npmResponse) {
	harness.RequireProgram(t, "node")
	driver := harness.RequireCachedFile(t, "node-tools/driver.mjs")
	request, _ := json.Marshal(map[string]any{"contexts": contexts, "inputs": inputs})
	cmd := exec.CommandContext(t.Context(), "node", driver)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), t.Output()
	output, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(output, &responses)
	}
	if err != nil || len(responses) != len(inputs) {
		t.Fatalf("the driver returned %d responses for %d inputs: %v", len(responses), len(inputs), err)
	}
	return responses
}

// A mismatchGroups groups generated inputs by how the two sides differ. Each kind is one
// case, so that a known difference is listed once, however often it occurs.
type mismatchGroups map[string][]*mismatch

func (kinds mismatchGroups) addMismatch(kind string, m *mismatch) {
	kinds[kind] = append(kinds[kind], m)
}

func (kinds mismatchGroups) reportGroups(t *testing.T, total int) {
	matchCount := total
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		matchCount -= len(kinds[kind])
		shortest := slices.MinFunc(kinds[kind], func(a, b *mismatch) int { return len(a.detail) - len(b.detail) })
		t.Run(kind, func(t *testing.T) {
			t.Logf("%d inputs", len(kinds[kind]))
			reportMismatch(t, shortest)
		})
	}
	t.Run("agreed", func(t *testing.T) {
		t.Logf("%d of %d inputs", matchCount, total)
		assertMinimumCount(t, matchCount, total*95/100)
	})
}

func TestExpr_MatchesNPMPackage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	sources := make([]string, 6000)
	for i := range sources {
		sources[i] = exprtest.GenerateRandomExpression(r)
		if i%4 == 0 {
			// Deleting a character makes most expressions malformed.
			index := r.IntN(len(sources[i]))
			sources[i] = "(" + sources[i][:index] + sources[i][index+1:] + ")"
		}
	}
	contexts, kinds := parseJSON(t, exprtest.Contexts), mismatchGroups{}
	for i, expected := range runNPMDriver(t, exprtest.Contexts, sources) {
		v, staticErrors, err := evaluateExpression(sources[i], contexts)
		actual := npmResponse{Text: expr.ToJSON(v)}
		if staticErrors != nil {
			actual = npmResponse{"parse", err.Error()}
		} else if err != nil {
			actual = npmResponse{"evaluate", err.Error()}
		}
		if actual.Failed != expected.Failed || actual.Failed == "" && actual.Text != expected.Text {
			kinds.addMismatch(classifyExpressionMismatch(sources[i], actual, expected), newMismatch("value", "%s: expected npm's %v, got %v", sources[i], expected, actual))
		}
	}
	kinds.reportGroups(t, len(sources))
}

// lazyArgument finds a call that can fail in an argument that the runner may not evaluate.
var lazyArgument = regexp.MustCompile(`(\[|contains|With|join|format|case).*(fromJSON|case|format)`)

func classifyExpressionMismatch(source string, actual, expected npmResponse) string {
	switch {
	case actual.Failed == "parse" || expected.Failed == "parse":
		return "syntax"
	case actual.Failed == "" && expected.Failed != "" && lazyArgument.MatchString(source):
		return "unused-argument"
	case strings.Contains(actual.Text, "unbalanced braces"):
		return "malformed-format"
	case strings.Contains(source, "NaN") && (strings.Contains(source, "JSON(") || actual.Text == "NaN"):
		return "nan-in-json"
	}
	return "other"
}

// replacements are what a mutation puts in place of a value or a key.
var replacements = []string{
	"", "text", "1", "true", "'true'", "[]", "[a]", "{}", "{a: b}", "[{a: b}]", "run", "uses", "with", "needs", "if", "env", "name", "id",
	"${{ github.ref }}", "${{ secrets.A }}", "${{ env.A }}", "${{ matrix.a }}", "${{ steps.a }}", "${{ needs.a }}", "${{ runner.os }}",
	"a ${{ vars.A }}", "${{ hashFiles('a') }}", "${{ always() }}", "${{ 'a' }}", "${{ a. }}", "${{ github.ref",
}

// mutateWorkflow makes one change to a workflow, and describes it.
func mutateWorkflow(t *testing.T, r *rand.Rand, text string) (mutated, change string) {
	var root, replacement yaml.Node
	replacementYAML := replacements[r.IntN(len(replacements))]
	if err := errors.Join(yaml.Unmarshal([]byte(text), &root), yaml.Unmarshal([]byte("- "+replacementYAML), &replacement)); err != nil {
		t.Fatal(err)
	}
	var mappings []*yaml.Node
	walkYAML(&root, func(n *yaml.Node) {
		n.HeadComment, n.LineComment, n.FootComment = "", "", ""
		if n.Kind == yaml.MappingNode && len(n.Content) > 0 {
			mappings = append(mappings, n)
		}
	})
	m, node := mappings[r.IntN(len(mappings))], replacement.Content[0].Content[0]
	i := 2 * r.IntN(len(m.Content)/2)
	switch key := m.Content[i].Value; r.IntN(6) {
	case 0:
		m.Content, change = slices.Delete(m.Content, i, i+2), "without "+key
	case 1:
		m.Content[i], change = node, key+" renamed to "+replacementYAML
	default:
		m.Content[i+1], change = node, key+": "+replacementYAML
	}
	out, err := yaml.Marshal(&root)
	harness.RequireNoError(t, err)
	return string(out), change
}

func TestParse_MatchesNPMPackage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	original := harness.ReadFile(t, filepath.Join("testdata", "everything.yml"))
	texts, changes := make([]string, 1000), make([]string, 1000)
	for i := range texts {
		texts[i], changes[i] = mutateWorkflow(t, r, original)
	}
	texts[0], changes[0] = original, "unchanged"
	kinds := mismatchGroups{}
	for i, expected := range runNPMDriver(t, "", texts) {
		w, diagnostics := workflow.Parse(diag.File{Path: "ci.yml", Text: texts[i]})
		if i == 0 && (w == nil || expected.Failed != "") {
			t.Fatalf("the original is not valid: %v %s", diagnostics, expected.Text)
		}
		if (w == nil) != (expected.Failed != "") {
			kinds.addMismatch(classifyWorkflowMismatch(diagnostics, changes[i], expected), newMismatch("acceptance", "%s: expected npm's %q, got %v", changes[i], expected.Text, diagnostics))
		}
	}
	kinds.reportGroups(t, len(texts))
}

func classifyWorkflowMismatch(diagnostics diag.List, change string, expected npmResponse) string {
	if i := slices.IndexFunc(diagnostics, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error }); i >= 0 {
		return "rejected:" + diagnostics[i].Code
	}
	switch {
	case len(diagnostics) > 0:
		return "warned:" + diagnostics[0].Code
	case strings.HasPrefix(change, "level: "):
		return "accepted:loose-dispatch-input"
	case strings.Contains(expected.Text, "is not a function"):
		return "accepted:key-that-is-no-string"
	case strings.Contains(expected.Text, "Unexpected type 'BasicExpressionToken'"):
		return "accepted:expression-for-mapping"
	}
	return "accepted"
}

package upstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// TestParse_MatchesGitHubCases runs the cases that GitHub's TypeScript parser passes.
func TestParse_MatchesGitHubCases(t *testing.T) { runParserCases(t, false, 102) }

// TestParse_MatchesSkipListedCases runs the others, most of which still describe GitHub's behaviour.
func TestParse_MatchesSkipListedCases(t *testing.T) { runParserCases(t, true, 93) }

func runParserCases(t *testing.T, skipListed bool, expected int) {
	dir := harness.RequireFixtureSet(t, "github/workflow-parser")
	skipList := strings.Fields(harness.ReadFile(t, filepath.Join(dir, "skipped-tests.txt")))
	files, _ := filepath.Glob(filepath.Join(dir, "reader", "*.yml"))
	files = slices.DeleteFunc(files, func(file string) bool { return slices.Contains(skipList, filepath.Base(file)) != skipListed })
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yml"), func(t *testing.T) { reportMismatch(t, readParserCase(t, file).checkCase()) })
	}
	assertMinimumCount(t, len(files), expected)
}

type parserCase struct {
	main     string
	files    map[string]string // the workflow and those that it calls
	limits   workflow.Limits
	policy   *workflow.Permissions
	skipCall bool
	expected map[string]any

	callees     map[*workflow.Job]*workflow.Workflow
	diagnostics diag.List
}

var partSeparator = regexp.MustCompile(`\r?\n---\r?\n`)

func readParserCase(t *testing.T, file string) *parserCase {
	parts := partSeparator.Split(harness.ReadFile(t, file), -1)
	c := &parserCase{main: ".github/workflows/" + filepath.Base(file), callees: map[*workflow.Job]*workflow.Workflow{}}
	c.files = map[string]string{c.main: parts[1]}
	for pair := range slices.Chunk(parts[2:len(parts)-1], 2) {
		c.files[strings.TrimSpace(pair[0])] = pair[1]
	}
	defaults := workflow.DefaultLimits()
	options := struct {
		FileBytes     int    `yaml:"max-file-size"`
		Depth         int    `yaml:"max-depth"`
		ExpandedBytes int    `yaml:"max-result-size"`
		Jobs          int    `yaml:"max-job-limit"`
		Policy        string `yaml:"permissions-policy"`
		SkipCall      bool   `yaml:"skip-reusable-workflows"`
	}{FileBytes: defaults.FileBytes, Depth: defaults.Depth, ExpandedBytes: defaults.ExpandedBytes, Jobs: defaults.Jobs}
	if err := yaml.Unmarshal([]byte(parts[0]), &options); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(parts[len(parts)-1]), &c.expected); err != nil {
		t.Fatal(err)
	}
	c.limits = workflow.Limits{FileBytes: options.FileBytes, Depth: options.Depth, ExpandedBytes: options.ExpandedBytes, Jobs: options.Jobs}
	c.skipCall = options.SkipCall
	c.policy = map[string]*workflow.Permissions{
		"LimitedRead": {Scopes: map[string]string{"contents": "read", "packages": "read"}},
		"Write":       {All: "write", Scopes: map[string]string{"id-token": "none"}},
	}[options.Policy]
	return c
}

func (c *parserCase) parse(name string) *workflow.Workflow {
	w, diagnostics := c.limits.Parse(diag.File{Path: name, Text: c.files[name]})
	c.diagnostics = append(c.diagnostics, diagnostics...)
	return w
}

// checkCalls reads and checks what w calls, in the order that the lock stage does.
func (c *parserCase) checkCalls(name string, w *workflow.Workflow, inherited *workflow.Permissions) {
	for _, job := range w.Jobs {
		if job.Call == nil || c.skipCall {
			continue
		}
		callee := c.parse(job.Call.Uses.Text)
		if callee == nil {
			continue
		}
		allowed := cmp.Or(job.Permissions, w.Permissions, inherited)
		diagnostics := append(workflow.CheckCall(job.Call, callee), workflow.CheckPermissions(job, allowed, callee)...)
		diag.File{Path: name, Text: c.files[name]}.Locate(diagnostics...)
		c.callees[job], c.diagnostics = callee, append(c.diagnostics, diagnostics...)
		c.checkCalls(job.Call.Uses.Text, callee, allowed)
	}
}

func (c *parserCase) checkCase() *mismatch {
	w := c.parse(c.main)
	if w != nil {
		c.checkCalls(c.main, w, c.policy)
	}
	expectedErrors, rejected := c.expected["errors"].([]any)
	switch {
	case rejected != c.diagnostics.HasErrors():
		return newMismatch("acceptance", "expected %v, got %v", expectedErrors, c.diagnostics)
	case rejected:
		return c.checkPositions(expectedErrors)
	}
	delete(c.expected, "file-table") // it only names the case's own parts
	if err := matchValue(c.expected, c.viewWorkflow(w)); err != nil {
		return newMismatch("value", "%v", err)
	}
	return nil
}

var errorPositionPattern = regexp.MustCompile(`^(\S+) \(Line: (\d+), Col: (\d+)\)`)

// checkPositions requires a diagnostic at each of GitHub's positions, and no error elsewhere.
func (c *parserCase) checkPositions(expectedErrors []any) *mismatch {
	unexpected := slices.Clone(c.diagnostics)
	for _, e := range expectedErrors {
		message := e.(map[string]any)["Message"].(string)
		location := errorPositionPattern.FindStringSubmatch(message)
		if location == nil {
			return nil
		}
		line, _ := strconv.Atoi(location[2])
		column, _ := strconv.Atoi(location[3])
		isAtLocation := func(d *diag.Diagnostic) bool { return d.Path == location[1] && c.pointsAt(d, line, column) }
		if !slices.ContainsFunc(c.diagnostics, isAtLocation) {
			return newMismatch("position", "expected %s, got %v", message, c.diagnostics)
		}
		unexpected = slices.DeleteFunc(unexpected, isAtLocation)
	}
	if unexpected.HasErrors() {
		return newMismatch("position", "GitHub does not report %v", unexpected)
	}
	return nil
}

// pointsAt allows for one refinement: GitHub points at the start of a scalar
// with an invalid expression, and we at the token inside it.
func (c *parserCase) pointsAt(d *diag.Diagnostic, line, column int) bool {
	if d.Line == line && d.Column == column {
		return true
	}
	var root yaml.Node
	if d.Width == 0 || yaml.Unmarshal([]byte(c.files[d.Path]), &root) != nil {
		return false
	}
	var scalarPosition string
	walkYAML(&root, func(n *yaml.Node) {
		if n.Line < d.Line || n.Line == d.Line && n.Column <= d.Column {
			scalarPosition = fmt.Sprint(n.Line, n.Column)
		}
	})
	return scalarPosition == fmt.Sprint(line, column)
}

func walkYAML(n *yaml.Node, visit func(*yaml.Node)) {
	visit(n)
	for _, child := range n.Content {
		walkYAML(child, visit)
	}
}

package render

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/lang/diag"
)

// newReport returns a report with one blocked workflow, whose finding has the given message.
func newReport(message string) *report.Report {
	counts := report.StatusCounts{report.Blocked: 1}
	w := &report.Workflow{
		Path: "a b.yml", Status: report.Blocked,
		Findings: []*report.Finding{{
			Severity: diag.Warning, Code: "git-push", Message: message, Help: "fix", Path: "a b.yml", Line: 3, Column: 5,
			Effect: report.Blocked,
		}},
		Graph: []*report.Node{{ID: "end", Status: report.Ready}, {ID: "a_b", Needs: []string{"end"}, Status: report.Blocked}},
		Jobs:  []*report.Job{{Node: "end", Secrets: []string{"KEY"}, Actions: []report.Action{{Name: "acme/a", Ref: "v1", ThirdParty: true}}}},
	}
	return &report.Report{
		Profile: "hosted", Summary: report.Summary{Repositories: counts, Workflows: counts}, NotChecked: []string{"Scripts."},
		Causes:       []*report.Cause{{Code: "git-push", Effect: report.Blocked, Title: "Title", Help: "Help.", UnblockedRepositories: 1, Repositories: 1, Workflows: 1}},
		Repositories: []*report.Repository{{Name: "repo", Status: report.Blocked, Counts: counts, Workflows: []*report.Workflow{w}}},
	}
}

func renderReport(t *testing.T, r *report.Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, r, format, Options{Details: true}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func assertContains(t *testing.T, actual string, expected ...string) {
	t.Helper()
	for _, substring := range expected {
		if !strings.Contains(actual, substring) {
			t.Errorf("expected %q in:\n%.3000s", substring, actual)
		}
	}
}

func TestWrite_Text(t *testing.T) {
	const expected = `a b.yml: blocked
  a b.yml:3:5: error[git-push]: ` + "\ufffd" + `[2J
    help: fix
  job end reads KEY
  job end runs acme/a@v1 (unpinned)

Blockers, by the repositories that each alone blocks
  Title [git-push]: unblocks 1; 1 workflow in 1 repository
    help: Help.

Not checked
  Scripts.

1 workflow in 1 repository, for hosted agents
                Ready  Setup  Unchecked  Blocked
  Repositories      0      0          0        1
  Workflows         0      0          0        1
`
	if diff := cmp.Diff(expected, renderReport(t, newReport("\x1b[2J"), "text")); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestWrite_MarkdownEscapesUserText(t *testing.T) {
	assertContains(t, renderReport(t, newReport("``` @user"), "markdown"),
		"````text\na b.yml:3:5: error[git-push]: ``` @user\n", `n1["a#95;b<br>blocked"]`, "n0 --> n1", "| `end` | `KEY` |")
}

func TestWrite_MarkdownOmitsSectionsOverLimit(t *testing.T) {
	r := newReport(strings.Repeat("x", maxMarkdownBytes/2))
	r.Repositories[0].Workflows = slices.Repeat(r.Repositories[0].Workflows, 3)
	actual := renderReport(t, r, "markdown")
	assertContains(t, actual, "Omitted for size: 2 sections.")
	if count := strings.Count(actual, "### `a b.yml`: blocked"); count != 3 || len(actual) > 65_536 {
		t.Errorf("expected 3 headings in at most 65,536 bytes, got %d in %d", count, len(actual))
	}
}

func TestFormatCodeSpan(t *testing.T) {
	for name, expected := range map[string]string{"a": "`a`", "a|b": "`a¦b`", "a``b": "``` a``b ```", "": "`  `", `a\`: "` a\\ `", "a\nb": "`a b`"} {
		if actual := formatCodeSpan(name); actual != expected {
			t.Errorf("%q: expected %q, got %q", name, expected, actual)
		}
	}
}

func TestWrite_SARIF(t *testing.T) {
	r := newReport("{0} [a](b)")
	r.Causes = append(r.Causes, &report.Cause{Code: "git-push", Effect: report.Ready})
	assertContains(t, renderReport(t, r, "sarif"),
		`"rules":[{"id":"git-push","shortDescription":{"text":"Title"},"help":{"text":"Help."}}]`,
		`"level":"error","message":{"text":"{{0}} [a] (b). Help: fix"}`,
		`"uri":"a%20b.yml"},"region":{"startLine":3,"startColumn":5}`)
}

func TestWrite_JSONKeepsFieldNames(t *testing.T) {
	actual := renderReport(t, newReport("message"), "json")
	assertContains(t, actual, `"frees":1,"frees_workflows":0`, `"tally":{"blocked":1}`, `"reach":{`, `"graph":[{"id":"end","status":"ready"},`)
	if !json.Valid([]byte(actual)) {
		t.Errorf("invalid JSON: %s", actual)
	}
}

func TestWrite_HTMLEmbedsEncodedReport(t *testing.T) {
	r := newReport("</script><img>{{script}}")
	page := renderReport(t, r, "html")
	extractContent := func(pattern string) string { return regexp.MustCompile(`(?s)` + pattern).FindStringSubmatch(page)[1] }
	assertContains(t, page,
		"script-src '"+computeCSPHash(extractContent(`<script type="module">(.*?)</script>`))+"'",
		"style-src '"+computeCSPHash(extractContent(`<style>(.*?)</style>`))+"'")
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(extractContent(`gzip">(.*?)</script>`))))
	if err != nil {
		t.Fatal(err)
	}
	actual, err := io.ReadAll(reader)
	if expected := renderReport(t, r, "json"); err != nil || string(actual) != expected {
		t.Errorf("expected %s, got %s and error %v", expected, actual, err)
	}
}

func TestWrite_RejectsUnknownFormat(t *testing.T) {
	if err := Write(io.Discard, newReport("message"), "pdf", Options{}); err == nil || err.Error() != `unknown report format "pdf"` {
		t.Errorf("expected an error that names the format, got %v", err)
	}
}

func TestWrite_ReturnsWriteError(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	for _, format := range []string{"text", "markdown", "json", "sarif", "html"} {
		if err := Write(writer, newReport("message"), format, Options{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: expected %v, got %v", format, io.ErrClosedPipe, err)
		}
	}
}

package report

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/app/report/render"
)

// TestPage shares one browser, which is slow to start.
func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	for _, test := range []struct {
		name, fixture string
		run           func(fixture, *browser)
	}{{"views", "org", testViews}, {"untrusted", "untrusted", testUntrustedText}, {"timeline", "run", testTimeline}, {"large", "org", testPagination}} {
		t.Run(test.name, func(t *testing.T) {
			b.t, b.pageErrors = t, nil
			b.sendCommand("Page.navigate", params{"url": "about:blank"}, nil)
			test.run(newFixture(t, test.fixture), b)
			assertEqual(t, "errors and requests", b.pageErrors, nil)
		})
	}
}

const (
	firstColumnLinks    = "tbody td:first-child > a:not(.chip)"
	hasHorizontalScroll = `document.documentElement.scrollWidth > innerWidth`
)

func testViews(fx fixture, b *browser) {
	t := fx.T
	fx.runShell(`gha report --offline --format html repos/* > report.html`)
	b.openPage(fx.getPath("report.html"))
	assertEqual(t, "counts", b.getTexts(".counts strong"), []string{"1", "1", "0", "3", "2", "1", "0", "4"})
	assertEqual(t, "the top blocker", b.getTexts(firstColumnLinks)[0], "A trigger that Buildkite never delivers")

	background := `getComputedStyle(document.body).backgroundColor`
	b.setColorScheme("dark")
	dark := b.evalScript(background)
	b.saveScreenshot("overview-dark")
	if b.setColorScheme("light"); b.evalScript(background) == dark {
		t.Error("the page is the same in light and dark")
	}

	b.followLink("A trigger that Buildkite never delivers")
	assertEqual(t, "workflows with the blocker", b.getTexts(firstColumnLinks), []string{"Label", "After", "Triage"})
	b.selectOption("cause", "")
	b.selectOption("status", "ready")
	assertEqual(t, "ready workflows", b.getTexts(firstColumnLinks), []string{"CI", "Lint"})
	b.selectOption("status", "")
	b.typeQuery("npm_token GPU")
	assertEqual(t, "search", b.getTexts(firstColumnLinks), []string{"Release"})

	b.followLink("Release")
	assertEqual(t, "the graph", b.getTexts(".graph g title"), []string{"build", "test", "publish"})
	assertEqual(t, "edges", b.evalScript(`document.querySelector(".graph path").getAttribute("d").split("M").length - 1`), any(3.0))
	if marks := b.getTexts(".finding mark"); !slices.Contains(marks, "gpu") || !slices.Contains(marks, "secrets.NPM_TOKEN") {
		t.Errorf("the excerpts do not mark the label and the secret: %q", marks)
	}
	b.saveScreenshot("workflow")
	b.setViewport(390, 800)
	assertEqual(t, "a phone scrolls horizontally", b.evalScript(hasHorizontalScroll), any(false))
	b.setViewport(1280, 900)

	b.evalScript(`new Promise((done) => { addEventListener("hashchange", () => done(), { once: true }); history.back(); })`)
	assertEqual(t, "the search after going back", b.getTexts(firstColumnLinks), []string{"Release"})
	b.followLink("Job access")
	b.followLink("NPM_TOKEN")
	assertEqual(t, "the job's access", b.getTexts("tbody .chip"), []string{"NPM_TOKEN", "contents: read", "id-token: write", "acme/deploy@v1 · unpinned"})
}

func testUntrustedText(fx fixture, b *browser) {
	fx.runShell(`gha report --offline --format html repos/* > report.html`)
	b.openPage(fx.getPath("report.html"))
	for _, step := range []struct{ linkText, expected string }{
		{"Repositories", "<img src=x onerror=alert(1)>"},
		{"<img", "</script><script>alert(2)</script> {{report}} \ufffd[31m\ufffd"},
		{"alert(2)", `<svg onload=alert(3)>`},
		{"Job access", "__PROTO__"},
	} {
		b.followLink(step.linkText)
		if text := b.getTexts("main")[0]; !strings.Contains(text, step.expected) {
			fx.Errorf("the view lacks %q: %s", step.expected, text)
		}
		assertEqual(fx.T, "injected elements", b.getTexts("main img, main script, main [onload], main [onerror], a:not([href^='#'])"), nil)
		assertEqual(fx.T, "the page scrolls horizontally", b.evalScript(hasHorizontalScroll), any(false))
		b.saveScreenshot("untrusted-" + strings.Trim(step.linkText[:4], "< "))
	}
}

func testTimeline(fx fixture, b *browser) {
	fx.runShell(`{ gha run --offline --results - 2>/dev/null || [ $? = 1 ]; } | gha-report --format html > report.html`)
	b.openPage(fx.getPath("report.html"))
	assertEqual(fx.T, "results", b.getTexts("tbody tr:has(.lane) .badge"), []string{"success", "failure", "skipped"})
	assertEqual(fx.T, "the second bar starts after the first", b.evalScript(`{
		const [first, second] = [...document.querySelectorAll(".lane span")].map((bar) => bar.getBoundingClientRect());
		first.width > 3 && second.left >= first.right - 2;
	}`), any(true))
	b.followLink("Workflows")
	b.followLink("CI")
	assertEqual(fx.T, "results in the graph", b.getTexts(".graph text + text"), []string{"success", "failure", "skipped"})
	b.saveScreenshot("timeline")
}

// testPagination checks that the page renders 10,000 workflows one page at a time.
func testPagination(fx fixture, b *browser) {
	r := fx.runReport(`gha report repos/*`)
	workflowJSON, err := json.Marshal(r.Repositories[len(r.Repositories)-1].Workflows[0])
	harness.RequireNoError(fx, err)
	r.Repositories = nil
	for i := range 10_000 {
		w := &report.Workflow{}
		harness.RequireNoError(fx, json.Unmarshal(workflowJSON, w))
		w.Path, w.Name = fmt.Sprint(i), fmt.Sprintf("Workflow%d.", i)
		r.Repositories = append(r.Repositories, &report.Repository{Name: w.Path, Status: w.Status, Workflows: []*report.Workflow{w}})
	}
	file, err := os.Create(fx.getPath("report.html"))
	harness.RequireNoError(fx, err)
	harness.RequireNoError(fx, render.Write(file, r, "html", render.Options{}))
	harness.RequireNoError(fx, file.Close())

	b.openPage(file.Name())
	b.followLink("Workflows")
	assertEqual(fx.T, "rows", len(b.getTexts(firstColumnLinks)), 100)
	b.evalScript(`document.querySelector("button").click()`)
	assertEqual(fx.T, "the count", b.getTexts(".footer span"), []string{"200 of 10,000"})
	b.typeQuery("workflow9999.")
	assertEqual(fx.T, "search", b.getTexts(firstColumnLinks), []string{"Workflow9999."})
}

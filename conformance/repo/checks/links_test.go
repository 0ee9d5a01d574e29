package checks

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

var (
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	// droppedFromAnchor matches the characters of a heading that GitHub omits from its anchor.
	droppedFromAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func listAnchors(markdown string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(markdown, -1) {
		anchors = append(anchors, strings.ReplaceAll(droppedFromAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

// listManualPages returns the paths of the Markdown files under docs, relative to the repository's root.
func listManualPages(t *testing.T) (pages []string) {
	harness.RequireNoError(t, fs.WalkDir(os.DirFS(harness.FindRepositoryRoot(t)), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	}))
	return pages
}

func TestReadme_ListsEveryPage(t *testing.T) {
	readme := harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), "README.md"))
	for _, page := range listManualPages(t) {
		if !strings.Contains(readme, "("+page+")") {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}

func TestLinks_HaveTargets(t *testing.T) {
	for _, page := range append(listManualPages(t), "README.md", "CHANGELOG.md") {
		pagePath := filepath.Join(harness.FindRepositoryRoot(t), page)
		for _, match := range relativeLink.FindAllStringSubmatch(harness.ReadFile(t, pagePath), -1) {
			target, anchor := pagePath, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(pagePath), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: broken link: %v", page, err)
			} else if anchor != "" && !slices.Contains(listAnchors(harness.ReadFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, filepath.Base(target), anchor)
			}
		}
	}
}

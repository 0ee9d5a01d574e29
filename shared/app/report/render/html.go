package render

import (
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"io"
	"strings"

	"github.com/gha-project/gha/shared/app/report"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/components.js
	componentsJS string
	//go:embed page/graph.js
	graphJS string
	//go:embed page/workflow.js
	workflowJS string
	//go:embed page/views.js
	viewsJS string
)

// writePage writes one file that needs no network. The report is embedded as gzipped JSON in base64, so users'
// text is never markup, and the Content Security Policy allows only the page's own script and style.
func writePage(w io.Writer, r *report.Report) error {
	script := componentsJS + graphJS + workflowJS + viewsJS
	before, after, _ := strings.Cut(pageHTML, "{{report}}")
	replacer := strings.NewReplacer(
		"{{style}}", pageCSS, "{{style-hash}}", computeCSPHash(pageCSS),
		"{{script}}", script, "{{script-hash}}", computeCSPHash(script),
	)
	if _, err := replacer.WriteString(w, before); err != nil {
		return err
	}
	encoded := base64.NewEncoder(base64.StdEncoding, w)
	zipped, _ := gzip.NewWriterLevel(encoded, gzip.BestSpeed) // the level is valid
	if err := cmp.Or(encodeJSON(zipped, r), zipped.Close(), encoded.Close()); err != nil {
		return err
	}
	_, err := replacer.WriteString(w, after)
	return err
}

// computeCSPHash hashes text with LF line endings, because a browser normalises them before it checks the hash.
func computeCSPHash(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

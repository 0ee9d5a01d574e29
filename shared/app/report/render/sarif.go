package render

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/lang/diag"
)

type sarifLog struct {
	Schema  string      `json:"$schema"`
	Version string      `json:"version"`
	Runs    [1]sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
	Properties struct {
		NotChecked []string `json:"notChecked"`
	} `json:"properties"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	Help             sarifText `json:"help"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID     string           `json:"ruleId"`
	Level      diag.Severity    `json:"level"`
	Message    sarifText        `json:"message"`
	Locations  [1]sarifLocation `json:"locations"`
	Properties struct {
		Effect   report.Status `json:"effect"`
		Workflow string        `json:"workflow"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region,omitzero"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn,omitempty"`
}

func buildSARIF(r *report.Report) *sarifLog {
	log := &sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0"}
	run := &log.Runs[0]
	run.ColumnKind, run.Results, run.Properties.NotChecked = "unicodeCodePoints", []sarifResult{}, r.NotChecked
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "gha", r.Version, []sarifRule{}
	seen := map[string]bool{}
	for _, c := range r.Causes {
		if !seen[c.Code] {
			seen[c.Code], driver.Rules = true, append(driver.Rules, sarifRule{c.Code, sarifText{c.Title}, sarifText{c.Help}})
		}
	}
	// In a message, braces are placeholders and [text](target) is a link.
	escaper := strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")
	for _, repository := range r.Repositories {
		for _, w := range repository.Workflows {
			for _, f := range w.Findings {
				result := sarifResult{RuleID: f.Code, Level: getSeverity(f.Effect)}
				result.Message.Text = escaper.Replace(diag.ToPrintable(f.Message + ". Help: " + f.Help))
				result.Properties.Effect, result.Properties.Workflow = f.Effect, w.Path
				location := &result.Locations[0].Physical
				location.Artifact.URI = formatURI(f.Path)
				if f.Line > 0 {
					location.Region = sarifRegion{f.Line, f.Column}
				}
				run.Results = append(run.Results, result)
			}
		}
	}
	return log
}

func formatURI(file string) string {
	if filepath.IsAbs(file) {
		return (&url.URL{Scheme: "file", Path: path.Join("/", file)}).String()
	}
	return (&url.URL{Path: file}).String()
}

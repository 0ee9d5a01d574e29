package buildkite

import (
	"context"
	"html"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/diag"
)

const (
	maxTitleBytes = 1 << 10
	// maxBodyBytes reserves space for the escaped title.
	maxBodyBytes = agent.MaxAnnotationBytes - 8*maxTitleBytes
)

// publishAnnotations puts the errors, warnings and summaries of log on the build's page.
// They replace those of an earlier attempt, which has the same subject.
func (j *Job) publishAnnotations(ctx context.Context, subject string, log *logSink) {
	heading := "<p><strong>" + html.EscapeString(ansi.TruncateUTF8(diag.ToPrintable(j.Env.Title), maxTitleBytes)) + "</strong></p>\n\n"
	style := "info"
	var lines []string
	for _, annotation := range log.annotations {
		if annotation.Level == joblog.Error || annotation.Level == joblog.Warning && style == "info" {
			style = string(annotation.Level)
		}
		if annotation.Message == "" {
			lines = append(lines, strings.TrimSuffix(annotation.Source, "\n"))
		} else {
			lines = append(lines, string(annotation.Level)+": "+formatAnnotation(annotation))
		}
	}
	j.replaceAnnotation(ctx, formatAnnotationContext("findings", subject), style, heading, formatPreformatted(lines))
	// A summary is the user's Markdown. In its own annotation it cannot hide or spoof gha's text.
	j.replaceAnnotation(ctx, formatAnnotationContext("summary", subject), "info", heading, truncateBody(strings.Join(log.summaries, "\n\n")))
}

// publishWarnings writes warnings to the log and to one annotation.
func (j *Job) publishWarnings(ctx context.Context, warnings ...string) {
	if len(warnings) == 0 {
		return
	}
	warnings = slices.Compact(warnings)
	for _, warning := range warnings {
		j.Logf("%s", warning)
	}
	j.replaceAnnotation(ctx, formatAnnotationContext("notes", strings.Join(warnings, "\n")), "warning", "", formatPreformatted(warnings))
}

func formatAnnotationContext(kind, subject string) string {
	return "gha-" + kind + "-" + pipeline.FormatHex(computeDigest([]byte(subject)))[:16]
}

// replaceAnnotation removes the annotation if body is empty. A failure does not fail the step.
func (j *Job) replaceAnnotation(ctx context.Context, annotationContext, style, heading, body string) {
	if body == "" {
		if j.Env.IsRetry {
			_ = j.Agent.RemoveAnnotation(ctx, annotationContext) // it may not exist
		}
		return
	}
	if err := j.Agent.AddAnnotation(ctx, agent.Annotation{Context: annotationContext, Style: style, Body: heading + body}); err != nil {
		j.Logf("the build could not be annotated: %v", err)
	}
}

// formatPreformatted escapes lines and wraps them in <pre>, inside which Markdown is not parsed.
func formatPreformatted(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "<pre>" + truncateBody(html.EscapeString(ansi.StripControls(strings.Join(lines, "\n")))) + "</pre>\n"
}

func truncateBody(body string) string {
	if len(body) <= maxBodyBytes {
		return body
	}
	return ansi.TruncateUTF8(body, maxBodyBytes) + "\n\n(The rest is over Buildkite's limit.)"
}

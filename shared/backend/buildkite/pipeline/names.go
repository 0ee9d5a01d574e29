package pipeline

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

const maxKeyLength = 100

// FormatPlanKey returns the key of a plan's step, which is the same in every build.
func FormatPlanKey(p *stream.Plan) string {
	if len(p.Row.Matrix) == 0 && p.Row.Total <= 1 {
		return formatKey(p.Workflow, p.Node)
	}
	return formatRowKey(p)
}

// FormatNodeKey returns the key that identifies all rows of a job.
func FormatNodeKey(node *plan.Node) string {
	return formatKey(node.Workflow.TopLevel.Name(), node.Name())
}

func formatRowKey(p *stream.Plan, suffixes ...string) string {
	return formatKey(p.Workflow, p.Node, append([]string{strconv.Itoa(p.Row.Index)}, suffixes...)...)
}

// formatKey returns, for example, gha:ci:test:2 for row 2 of the job test in ci.yml. A job ID cannot
// start with a digit or a dash, so suffixes never collide with one. If the key cannot represent
// its arguments exactly, it ends in :: and their hash. In a workflow's second run, -pull_request precedes the job.
func formatKey(workflowName, nodeName string, suffixes ...string) string {
	workflowPath, isSecondRun := strings.CutSuffix(workflowName, stream.SecondRunSuffix)
	if isSecondRun {
		nodeName = "-pull_request/" + nodeName
	}
	stem, hasStandardDir := strings.CutPrefix(workflowPath, ".github/workflows/")
	stem, hasStandardExtension := strings.CutSuffix(stem, ".yml")
	isExact := hasStandardDir && hasStandardExtension && stem != ""
	if !hasStandardDir || !hasStandardExtension {
		stem = strings.TrimSuffix(path.Base(workflowPath), path.Ext(workflowPath))
	}
	nodeParts := strings.FieldsFunc(nodeName, func(r rune) bool { return strings.ContainsRune("/[]", r) })
	parts := slices.Concat([]string{"gha", stem}, nodeParts, suffixes)
	for i, part := range parts {
		parts[i] = strings.Map(sanitizeKeyRune, part)
		isExact = isExact && parts[i] == part
	}
	key := strings.Join(parts, ":")
	if isExact && len(key) <= maxKeyLength {
		return key
	}
	// The key identifies the job in its OIDC token, so the hash must resist collisions.
	hash := fmt.Sprintf("::%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", workflowPath, nodeName, suffixes)))
	return ansi.TruncateUTF8(key, maxKeyLength-len(hash)) + hash
}

func sanitizeKeyRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}

func computeShortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// FormatGroupMarker returns the word by which a later build finds the jobs of a concurrency group.
// It is in a comment in each such job's command.
func FormatGroupMarker(group string) string { return "#g:" + computeShortHash(group) }

// formatLabel quotes a name that looks like a key. An artifact search matches
// both keys and labels, so it would return one job's result for another.
func formatLabel(name string) string {
	name = diag.ToPrintable(name)
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(name)), "gha:") {
		return `"` + name + `"`
	}
	return name
}

func (w *Workflow) formatGroupLabel() string {
	if w.IsSecondRun {
		return diag.ToPrintable(w.Title + " (" + w.Event + ")")
	}
	return diag.ToPrintable(w.Title)
}

// formatCheckName returns the name of the GitHub check of step, which must have a plan.
func (w *Workflow) formatCheckName(step *Step) string {
	name := appendMatrixValues(step.Node.Definition.ID, step.Plan.Row)
	for instance := step.Node.Workflow; instance.Caller != nil; instance = instance.Caller.Workflow {
		name = appendMatrixValues(instance.Caller.Definition.ID, instance.Call.Row) + " / " + name
	}
	return diag.ToPrintable(fmt.Sprintf("%s / %s (%s)", w.Title, name, w.Event))
}

func appendMatrixValues(jobID string, row stream.Row) string {
	if len(row.Matrix) == 0 {
		return jobID
	}
	var values []string
	for _, cell := range slices.SortedFunc(slices.Values(row.Matrix), func(a, b stream.Pair) int { return strings.Compare(a.Key, b.Key) }) {
		text := expr.ToString(cell.Value.Value)
		if !expr.IsScalar(cell.Value.Value) {
			text = strings.Join(strings.Fields(expr.ToJSON(cell.Value.Value)), " ")
		}
		values = append(values, cell.Key+"="+text)
	}
	return jobID + " (" + strings.Join(values, ", ") + ")"
}

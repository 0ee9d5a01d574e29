package event

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// evidence is the input of path filters. With the zero value every filter matches.
type evidence struct {
	changes          *changedFiles // nil if unknown or irrelevant
	unverifiedReason string        // why changes cannot admit a workflow to Buildkite, or ""
}

// changedFiles are the files that path filters are matched against.
type changedFiles struct {
	baseName string // what the commit is compared with, for messages
	paths    []string
}

// explainMismatch returns the reason that a path filter keeps a workflow from starting, or "". c may be nil.
func (c *changedFiles) explainMismatch(t *workflow.Trigger) string {
	if c == nil {
		return ""
	}
	ignored := compileFilter(t.PathsIgnore)
	switch {
	case len(c.paths) == 0:
		return fmt.Sprintf("on.%s filters paths, and no file has changed since %s", t.Event, c.baseName)
	case len(t.Paths) > 0 && !slices.ContainsFunc(c.paths, compileFilter(t.Paths).Match):
		return fmt.Sprintf("no file changed since %s matches on.%s.paths", c.baseName, t.Event)
	case !slices.ContainsFunc(c.paths, func(path string) bool { return !ignored.Match(path) }):
		return fmt.Sprintf("every file changed since %s matches on.%s.paths-ignore", c.baseName, t.Event)
	}
	return ""
}

// collectChangedFiles finds the files that the event changed, or why they cannot be verified.
func (m *matcher) collectChangedFiles(ctx context.Context) (found evidence, err error) {
	e, local := m.event, m.checkout
	switch {
	case local != nil && local.base != nil:
		paths, err := m.listLocalChanges(ctx)
		found.changes = &changedFiles{m.opts.Base, paths}
		if e.Origin != stream.OriginLocal {
			found.unverifiedReason = "--base is no evidence of what the event changed"
		}
		return found, err
	case e.Origin == stream.OriginSnapshot:
		found.unverifiedReason = "an event snapshot is no evidence of what changed"
	case e.Origin == stream.OriginLocal:
		found.unverifiedReason = "a simulated event is no evidence of what changed"
	case cmp.Or(m.push, e).Origin != stream.OriginWebhook:
		found.unverifiedReason = "the build has no " + cmp.Or(m.push, e).Name + " webhook to say what changed"
	default:
		found.changes, err = m.listWebhookChanges(ctx)
		if err != nil {
			found.unverifiedReason = err.Error()
		}
	}
	return found, ctx.Err()
}

// applyPathFilter applies a workflow's path filter, and marks one that passes without evidence.
func (m *matcher) applyPathFilter(ctx context.Context, w *stream.Workflow) error {
	t := w.Definition.FindTrigger(m.event.Name)
	applies := t.Event == "push" && !strings.HasPrefix(m.event.Ref, tagPrefix) || t.Event == "pull_request" || t.Event == "pull_request_target"
	if !applies || len(t.Paths)+len(t.PathsIgnore) == 0 {
		return nil
	}
	if m.evidence == nil {
		found, err := m.collectChangedFiles(ctx)
		if err != nil {
			return err
		}
		m.evidence = &found
	}
	w.PathsUnverified = m.evidence.unverifiedReason
	if cmp.Or(m.push, m.event).Origin == stream.OriginWebhook && w.PathsUnverified == "" && !m.isCommitted(w) {
		w.PathsUnverified = "the workflow is not the one in the build's commit"
	} else if !m.opts.Lenient {
		w.Untriggered = m.evidence.changes.explainMismatch(t)
	}
	return nil
}

// isCommitted reports whether w is the checked-out commit's own copy, ignoring line endings.
func (m *matcher) isCommitted(w *stream.Workflow) bool {
	data, err := m.checkout.repo.ReadFile(m.checkout.checkedOut, w.Path)
	if err != nil {
		return false
	}
	committedText, err := textfile.ReadAll(bytes.NewReader(data), len(w.Text))
	return err == nil && strings.ReplaceAll(committedText, "\r\n", "\n") == strings.ReplaceAll(w.Text, "\r\n", "\n")
}

package event

import (
	"context"

	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A matcher determines the event of one repository, and matches its workflows against that event.
type matcher struct {
	stream    *stream.Stream
	opts      Options
	root      string
	workflows []*stream.Workflow
	selection selection

	// These are set while the workflows are matched against the second event of a pull request update.
	push       *stream.Event
	baseTip    string // the commit at the tip of the base branch
	baseTipErr error

	event          *stream.Event
	checkout       *checkout // nil if the event needs none
	evidence       *evidence // nil until a path filter needs it
	declaredInputs []string  // the inputs of the triggered workflows
}

func (m *matcher) matchRepository(ctx context.Context, file *eventFile, facts *stream.Facts) error {
	m.event = m.newEvent()
	if m.opts.Any {
		m.event.Origin, m.event.Payload = stream.OriginAny, "{}"
		m.stream.SetDigest(m.event)
		m.stream.Events = append(m.stream.Events, m.event)
		for _, w := range m.workflows {
			w.Untriggered, w.Inputs = "", listUnknownInputs(w.Definition)
		}
		return nil
	}
	defer func() { m.checkout.close() }()
	m.event.Name = m.opts.resolveEventName(file)
	if err := m.loadEvent(ctx, file); err != nil {
		return err
	}
	if err := m.mergeBuildInputs(); err != nil {
		return err
	}
	applyProvenance(m.event, m.opts.Build)
	m.stream.SetDigest(m.event)
	m.stream.Events = append(m.stream.Events, m.event)
	for _, w := range m.workflows {
		if err := m.matchWorkflow(ctx, w); err != nil {
			return err
		}
		if isTriggered(w) {
			m.bindInputs(w, facts)
		}
	}
	m.warnOfUnusedInputs()
	if !m.isPullRequestUpdate() {
		return nil
	}
	second, err := m.addPullRequestEvent(ctx)
	if second != nil {
		m.stream.Events = append(m.stream.Events, second)
	}
	return err
}

func (m *matcher) newEvent() *stream.Event {
	return &stream.Event{Root: m.root, RunID: stream.PlaceholderRunID, RunNumber: "1", RunAttempt: "1"}
}

// matchWorkflow records in w whether the event starts it.
func (m *matcher) matchWorkflow(ctx context.Context, w *stream.Workflow) error {
	w.Inputs, w.PathsUnverified = nil, ""
	w.Untriggered = m.selection.explainExclusion(w, m.event.Name)
	if !isTriggered(w) {
		w.Ambiguity = m.selection.ambiguity
		return nil
	}
	w.Untriggered = m.explainMismatch(w.Definition)
	if !isTriggered(w) {
		return nil
	}
	return m.applyPathFilter(ctx, w)
}

// loadEvent populates the event from the file, the build or the checkout.
func (m *matcher) loadEvent(ctx context.Context, file *eventFile) (err error) {
	if file != nil && file.snapshot == nil {
		m.event.Origin = stream.OriginSnapshot
		m.event.Payload = file.payload
		if m.opts.Base == "" && populateFromPayload(m.event) {
			return nil
		}
	}
	if file == nil || file.snapshot == nil || m.opts.Base != "" {
		m.checkout, err = openCheckout(ctx, m.stream.ResolveRoot(m.root), m.opts)
		if err != nil {
			return err
		}
	}
	switch {
	case file == nil && m.opts.Build != nil:
		return m.loadBuildEvent(m.checkout)
	case file == nil:
		if err := m.takeSnapshot(ctx); err != nil {
			return err
		}
		return m.synthesizeEvent(m.checkout, stream.OriginLocal, m.opts.Activity)
	case file.snapshot != nil:
		file.snapshot.populateEvent(m.event)
	default:
		m.checkout.populateEvent(m.event)
	}
	return nil
}

func (m *matcher) logf(format string, args ...any) {
	if m.opts.Logf != nil {
		m.opts.Logf(format, args...)
	}
}

// listTriggers returns the entries of `on` for the event, of the selected workflows that have one.
func (m *matcher) listTriggers() (triggers []*workflow.Trigger) {
	for _, w := range m.workflows {
		if t := w.Definition.FindTrigger(m.event.Name); t != nil && m.selection.explainExclusion(w, m.event.Name) == "" {
			triggers = append(triggers, t)
		}
	}
	return triggers
}

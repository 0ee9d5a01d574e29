package event

import (
	"context"
	"slices"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// isPullRequestUpdate reports whether the build stands for two GitHub events. For a new commit on a
// pull request's branch GitHub sends both push and pull_request (synchronize), and Buildkite creates
// one build, from the push: see "Running builds on pull requests" in Buildkite's documentation.
func (m *matcher) isPullRequestUpdate() bool {
	opts := m.opts
	isBuildEvent := opts.Build != nil && opts.Path == "" && opts.Name == "" && opts.Ref == "" && opts.Activity == ""
	return isBuildEvent && m.event.Name == "push" && opts.Build.IsPullRequestUpdate() && !isDeletion(m.event.ParsePayload()) &&
		slices.ContainsFunc(m.workflows, func(w *stream.Workflow) bool { return w.Definition.FindTrigger("pull_request") != nil })
}

// addPullRequestEvent matches the workflows, which have been matched against the push, against the
// pull_request event too. It returns that event, or nil if it starts no workflow.
func (m *matcher) addPullRequestEvent(ctx context.Context) (*stream.Event, error) {
	update := &matcher{stream: m.stream, opts: m.opts, root: m.root, workflows: m.workflows, checkout: m.checkout, push: m.event}
	if err := update.deriveSynchronizeEvent(ctx); err != nil {
		return nil, err
	}
	isUsed := false
	for _, w := range m.workflows {
		if w.Definition.FindTrigger("pull_request") == nil {
			continue
		}
		candidate := *w
		candidate.Event = "pull_request"
		if err := update.matchWorkflow(ctx, &candidate); err != nil {
			return nil, err
		}
		switch {
		case !isTriggered(&candidate) && w.Definition.FindTrigger("push") == nil:
			w.Untriggered = candidate.Untriggered
		case !isTriggered(&candidate) && !isTriggered(w):
			w.Untriggered += ", and " + candidate.Untriggered
		case isTriggered(&candidate) && isTriggered(w):
			m.addSecondRun(w, candidate.Annotations)
			isUsed = true
		case isTriggered(&candidate):
			w.Annotations = candidate.Annotations
			isUsed = true
		}
	}
	if !isUsed {
		return nil, nil
	}
	m.logf("the push updates pull request #%d, so workflows also match pull_request (synchronize), on its head commit %.12s",
		m.opts.Build.PullRequest.Number, update.event.SHA)
	return update.event, nil
}

// deriveSynchronizeEvent builds the event from the build's variables and the push's payload.
func (m *matcher) deriveSynchronizeEvent(ctx context.Context) error {
	m.event = m.newEvent()
	m.event.Name = "pull_request"
	if err := m.synthesizeEvent(m.checkout, stream.OriginBuild, "synchronize"); err != nil {
		return err
	}
	body := m.event.ParsePayload().Clone()
	for _, key := range []string{"before", "after", "repository", "sender", "organization"} {
		if value := m.push.ParsePayload().Get(key); value != nil {
			body.Set(key, value)
		}
	}
	if m.opts.Webhook != nil {
		m.baseTip, m.baseTipErr = m.opts.Build.FetchBaseBranch(ctx)
	}
	if base, ok := body.Get("pull_request", "base").(*expr.Object); ok && m.baseTip != "" {
		base.SetString("sha", m.baseTip)
	}
	m.event = m.newEvent() // an event caches its parsed payload
	m.event.Origin, m.event.Name, m.event.Payload = stream.OriginBuild, "pull_request", expr.ToJSON(body)
	m.checkout.populateEvent(m.event)
	m.event.Ref = "refs/pull/" + getString(body, "number") + "/head"
	m.event.ServerURL, m.event.Repository, m.event.SHA = m.push.ServerURL, m.push.Repository, m.push.SHA
	applyProvenance(m.event, m.opts.Build)
	m.stream.SetDigest(m.event)
	return nil
}

// addSecondRun adds the copy of w that runs on pull_request with annotations, while w itself runs on the push.
func (m *matcher) addSecondRun(w *stream.Workflow, annotations stream.Annotations) {
	second := *w
	second.Annotations = annotations
	second.IsSecondRun = true
	m.stream.SetDigest(&second)
	m.stream.Workflows = append(m.stream.Workflows, &second)
	for _, diagnostic := range m.stream.Diagnostics {
		if diagnostic.Workflow == w.Name() {
			clone := *diagnostic
			clone.Workflow = second.Name()
			m.stream.Diagnostics = append(m.stream.Diagnostics, &clone)
		}
	}
}

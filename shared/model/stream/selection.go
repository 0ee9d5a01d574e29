package stream

// FindEvent returns the event of w, or nil if the stream has none yet.
func (s *Stream) FindEvent(w *Workflow) *Event {
	for _, e := range s.Events {
		if e.Root == w.Root && (w.Event == "" || w.Event == e.Name) {
			return e
		}
	}
	return nil
}

// An AmbiguityError reports a dispatch or schedule that does not identify the workflows to start.
type AmbiguityError struct{ Message string }

func (e *AmbiguityError) Error() string { return e.Message }

// CheckSelection returns an *[AmbiguityError] if the event stage could not select the workflows to start.
// Such a stream can still be analyzed, but running it would report success for no work.
func (s *Stream) CheckSelection() error {
	for _, w := range s.Workflows {
		if w.Ambiguity != "" {
			return &AmbiguityError{w.Ambiguity}
		}
	}
	return nil
}

// PlaceholderRunID is the run ID of an event outside a Buildkite build. The executor replaces it in each run.
const PlaceholderRunID = "1"

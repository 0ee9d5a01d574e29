package buildkite

import (
	"encoding/json"

	"github.com/gha-project/gha/shared/model/stream"
)

// A storedEvent is an event without its payload, which is a separate artifact.
type storedEvent struct {
	Event   json.RawMessage `json:"event"`
	Payload stream.Digest   `json:"payload"`
}

// splitEvent separates event from its payload.
func splitEvent(event *stream.Event) (_ storedEvent, payload []byte, _ error) {
	encoded, err := json.Marshal(struct {
		*stream.Event
		Payload string `json:"payload"` // shadows the event's, and stays empty
	}{Event: event})
	payload = []byte(event.Payload)
	return storedEvent{encoded, computeDigest(payload)}, payload, err
}

// loadEvent is the inverse of [splitEvent]. It reads the payload from inputDir.
func (stored storedEvent) loadEvent(inputDir string) (*stream.Event, error) {
	event := &stream.Event{}
	if err := json.Unmarshal(stored.Event, event); err != nil {
		return nil, err
	}
	payload, err := readByDigest(inputDir, stored.Payload)
	if err != nil {
		return nil, err
	}
	event.Payload = string(payload)
	return stream.SetDigest(event), nil
}

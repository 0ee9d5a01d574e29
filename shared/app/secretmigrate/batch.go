package secretmigrate

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
)

const maxBatchBytes = 256 << 20

// ReadBatch reads JSON Lines of requests, or of an earlier command's results.
func ReadBatch(r io.Reader) (requests []Request, err error) {
	text, err := textfile.ReadAll(r, maxBatchBytes)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		var previous Result
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.DisallowUnknownFields() // a misspelt "policy" must not mean the default one
		if err := decoder.Decode(&previous); err != nil {
			return nil, fmt.Errorf("line %d: not a request on one line: %w", number, err)
		} else if decoder.InputOffset() != int64(len(line)) {
			return nil, fmt.Errorf("line %d: more text follows the request", number)
		}
		previous.IsComplete = previous.Outcome == Complete || previous.Outcome == Migrated
		requests = append(requests, previous.Request)
	}
	return requests, nil
}

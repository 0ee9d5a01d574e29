package runner

import (
	"fmt"
	"sync"

	"github.com/gha-project/gha/shared/model/stream"
)

// A stepHistory collects [stream.Result.Steps]. Steps are listed in the order in
// which they start, which is deterministic also when background steps run.
type stepHistory struct {
	mu      sync.Mutex
	results []stream.StepResult
}

// reserveEntry appends an entry, and returns the function that sets it.
func (h *stepHistory) reserveEntry() (setResult func(stream.StepResult)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	index := len(h.results)
	h.results = append(h.results, stream.StepResult{})
	return func(result stream.StepResult) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.results[index] = result
	}
}

// truncateStepName bounds the size of a result, because a step's default name is a line of its script.
func truncateStepName(name string) string {
	const maxRunes = 200
	return fmt.Sprintf("%.*s", maxRunes, name)
}

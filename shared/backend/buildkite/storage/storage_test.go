package storage

import (
	"context"
	"net/http"
	"testing"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/stream"
)

type fakeAgent struct {
	Agent
	mintErr, redactErr error
}

func (a fakeAgent) MintCacheToken(context.Context) (string, error) { return "token", a.mintErr }
func (a fakeAgent) Redact(context.Context, string) error           { return a.redactErr }

type fallbackStore struct{ cache.Store }

func TestLazyCache_FallsBackOnlyIfServiceIsNotEnabled(t *testing.T) {
	notFound := &agent.StatusError{Status: http.StatusNotFound}
	for name, test := range map[string]struct {
		agent                         fakeAgent
		expectsFallback, expectsError bool
	}{
		"enabled":             {fakeAgent{}, false, false},
		"not enabled":         {fakeAgent{mintErr: notFound}, true, false},
		"provenance rejected": {fakeAgent{mintErr: &agent.StatusError{Status: http.StatusUnprocessableEntity}}, false, true},
		"redaction fails":     {fakeAgent{redactErr: notFound}, false, true},
	} {
		store := &lazyCache{storage: &Storage{Agent: test.agent}, fallback: fallbackStore{}}
		err := store.selectStore(t.Context())
		if _, isFallback := store.selected.(fallbackStore); isFallback != test.expectsFallback || (err != nil) != test.expectsError {
			t.Errorf("%s: selected %T with error %v", name, store.selected, err)
		}
	}
}

func TestAddInheritedArtifacts_ListsEachAncestorOnce(t *testing.T) {
	common := stream.Artifact{ID: 1, Name: "common"}
	storage := &Storage{Needs: []*stream.Result{{Artifacts: []stream.Artifact{common}}, {Artifacts: []stream.Artifact{common}}}}
	result := &stream.Result{Artifacts: []stream.Artifact{{ID: 2, Name: "own"}}}
	storage.AddInheritedArtifacts(result)
	if actual := result.Artifacts; len(actual) != 2 || actual[0].Name != "common" || actual[1].Name != "own" {
		t.Errorf("expected the artifacts common and own, got %+v", actual)
	}
}

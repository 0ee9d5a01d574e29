package local

import (
	"sync"

	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// storage is the [runner.Storage] of a run on this machine.
type storage struct {
	config config.Storage
	// restoredResults are those of the jobs that do not run again. Their artifacts can still be downloaded.
	restoredResults []*stream.Result

	mu   sync.Mutex
	sets map[string]*artifact.Set // by workflow name
}

// Artifacts implements [runner.Storage].
func (s *storage) Artifacts(workflow string) (*artifact.Set, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.sets[workflow]; set != nil {
		return set, nil
	}
	var restored []stream.Artifact
	for _, result := range s.restoredResults {
		if result.Workflow == workflow {
			restored = append(restored, result.Artifacts...)
		}
	}
	root, retention := s.config.GetArtifactSettings()
	set, err := artifact.NewSet(artifact.NewDir(root, workflow, retention), restored)
	if s.sets == nil {
		s.sets = map[string]*artifact.Set{}
	}
	s.sets[workflow] = set
	return set, err
}

// Cache implements [runner.Storage].
func (s *storage) Cache(access cache.Access) cache.Store {
	root, limit := s.config.GetCacheSettings()
	return cache.NewDir(root, limit, access)
}

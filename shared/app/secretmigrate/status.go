package secretmigrate

import (
	"context"
	"maps"
	"slices"
)

// Status compares each repository's secrets with its cluster's: all of them, unless the request picks some.
func (s *Session) Status(ctx context.Context, requests []Request) []*Result {
	tasks, results := newTasks(requests)
	s.resolveRepositories(ctx, tasks)
	s.runStep(ctx, "comparing", tasks, func(ctx context.Context, t *task) error {
		selectsAll := !t.Used && len(t.Secrets) == 0
		if selectsAll {
			t.Secrets = []string{"*", "*/*"}
			defer func() { t.Secrets = nil }()
		}
		_, cluster, err := s.compareWithCluster(ctx, t, len(tasks) > 1)
		if err != nil {
			return err
		}
		t.Outcome = Complete
		for i := range t.Names {
			secret := &t.Names[i]
			if copied := cluster[secret.Key].updated; secret.State == Present && !copied.IsZero() && secret.updated.After(copied) {
				secret.State = Stale
			}
			if secret.State != Present {
				t.Outcome = Incomplete
			}
		}
		if selectsAll && len(t.Except) == 0 {
			t.addExtras(cluster)
		}
		return nil
	})
	return results
}

// addExtras adds the keys that are there for the task's pipelines, and that GitHub has no secret for.
func (t *task) addExtras(cluster map[string]storedSecret) {
	extras := map[string]bool{}
	for key := range cluster {
		if t.target.classifyKey(key, cluster) == Present {
			extras[key] = true
		}
	}
	for _, secret := range t.Names {
		delete(extras, secret.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(extras)) {
		t.Names = append(t.Names, Secret{Key: key, State: Extra})
	}
}

package secretmigrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/hint"
)

// A target is the destination cluster of a repository's secrets, and their access policy.
type target struct {
	cluster   string
	policy    Policy
	pipelines []pipeline
}

// Check refuses a request that is malformed in itself.
func (r *Request) Check() error {
	switch {
	case r.Repository == "" && r.Dir == "":
		return errors.New(`a request needs a "repository" or a "dir"`)
	case r.Repository != "" && !isRepository(r.Repository):
		return fmt.Errorf("the repository %.80q is not OWNER/NAME", r.Repository)
	case r.Cluster != "" && !isUUID(strings.ToLower(r.Cluster)):
		return fmt.Errorf("the cluster %.80q is not a UUID", r.Cluster)
	}
	for _, pattern := range slices.Concat(r.Secrets, r.Except) {
		if err := CheckPattern(pattern); err != nil {
			return err
		}
	}
	if _, err := ParsePolicy(r.Policy); err != nil && r.Policy != "" {
		return fmt.Errorf("invalid policy: %w", err)
	}
	return nil
}

// Check refuses settings that no workflow could be written with.
func (o *Options) Check() error {
	if o.Organization != "" && !isSlug(o.Organization) {
		return fmt.Errorf("%.80q is not the slug of a Buildkite organization", o.Organization)
	}
	return nil
}

// resolveRepositories finds each task's repository, and fails a second task for the same one.
func (s *Session) resolveRepositories(ctx context.Context, tasks []*task) {
	s.runStep(ctx, "finding", tasks, func(ctx context.Context, t *task) (err error) {
		if t.Repository == "" && t.Dir != "" {
			t.Repository, err = findOriginRepository(ctx, t.Dir)
		}
		if err == nil {
			err = t.Check()
		}
		if err == nil {
			t.repo, err = s.github.getRepository(ctx, t.Repository)
		}
		return err
	})
	seen := map[int64]bool{}
	for _, t := range tasks {
		if t.repo != nil {
			if seen[t.repo.id] {
				t.recordError(fmt.Errorf("%s is listed twice", t.repo))
			}
			seen[t.repo.id] = true
		}
	}
}

// resolveTarget sets the task's target. In a batch, one list of all pipelines serves every task.
func (s *Session) resolveTarget(ctx context.Context, t *task, isBatch bool) error {
	t.target.cluster = strings.ToLower(t.Cluster)
	t.target.policy, _ = ParsePolicy(t.Policy) // checked with the request; nil if there is none
	if t.Cluster != "" && t.Policy != "" && len(t.Pipelines) == 0 {
		return nil
	}
	var candidates []pipeline
	// A pipeline may still have the name from before the repository was renamed.
	for _, name := range slices.CompactFunc([]string{t.repo.String(), t.Repository}, strings.EqualFold) {
		filter := name
		if isBatch {
			filter = ""
		}
		found, err := s.buildkite.listPipelines(ctx, s.Organization, name, filter)
		if err != nil {
			return err
		}
		candidates = append(candidates, found...)
	}
	return t.target.selectPipelines(candidates, t.Pipelines)
}

// selectPipelines takes the named pipelines, or else the only one, from those that build the repository.
func (tg *target) selectPipelines(candidates []pipeline, slugs []string) error {
	var ids, selectedSlugs []string
	for _, p := range candidates {
		if slices.Contains(slugs, p.slug) || len(slugs) == 0 && (tg.cluster == "" || p.cluster == tg.cluster) {
			tg.pipelines, ids, selectedSlugs = append(tg.pipelines, p), append(ids, p.id), append(selectedSlugs, p.slug)
		}
	}
	if i := slices.IndexFunc(slugs, func(slug string) bool { return !slices.Contains(selectedSlugs, slug) }); i >= 0 {
		return fmt.Errorf("no pipeline %q builds the repository", slugs[i])
	}
	switch {
	case len(selectedSlugs) == 0:
		return hint.Wrap(errors.New("no pipeline builds the repository"), "create the pipeline first, or give --cluster and --policy")
	case len(selectedSlugs) > 1 && len(slugs) == 0:
		return hint.Wrap(fmt.Errorf("several pipelines build the repository: %s", formatTruncatedList(selectedSlugs)), "name those that may read the secrets with --pipeline")
	}
	for _, p := range tg.pipelines {
		if p.cluster == "" {
			return hint.Wrap(fmt.Errorf("pipeline %s is in no cluster", p.slug), "secrets belong to a cluster: move the pipeline into one")
		} else if tg.cluster != "" && p.cluster != tg.cluster {
			return fmt.Errorf("pipeline %s is in cluster %s, not %s", p.slug, p.cluster, tg.cluster)
		}
		tg.cluster = p.cluster
	}
	slices.Sort(ids)
	if tg.policy == nil {
		tg.policy = Policy{{"pipeline_id": ids}}
	}
	return nil
}

// classifyKey uses the stored policy to distinguish a key that was copied for this target from an unrelated one.
func (tg *target) classifyKey(key string, cluster map[string]storedSecret) State {
	existing, exists := cluster[key]
	isUnmentioned := func(p pipeline) bool { return !existing.policy.mentionsPipeline(p) }
	switch {
	case !exists && checkKey(key) != nil:
		return Invalid
	case !exists:
		return Missing
	case existing.policy.isBranchRestrictionOf(tg.policy) || len(tg.pipelines) > 0 && !slices.ContainsFunc(tg.pipelines, isUnmentioned):
		return Present
	}
	return Taken
}

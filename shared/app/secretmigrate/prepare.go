package secretmigrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/base/hint"
)

// Prepare writes workflows for the secrets that are neither on Buildkite nor in
// one already. It checks every request before it writes for any.
func (s *Session) Prepare(ctx context.Context, requests []Request) []*Result {
	tasks, results := newTasks(requests)
	s.resolveRepositories(ctx, tasks)
	s.runStep(ctx, "checking", tasks, func(ctx context.Context, t *task) error {
		matchedOnlyByGlob, _, err := s.compareWithCluster(ctx, t, len(tasks) > 1)
		if err == nil {
			err = s.checkNames(t, matchedOnlyByGlob)
		}
		if err == nil {
			err = s.planFiles(ctx, t)
		}
		return err
	})
	var claims []claim
	for _, t := range tasks {
		for _, secret := range t.Names {
			claims = append(claims, claim{t, t.target.cluster, secret})
		}
	}
	rejectDuplicateKeys(claims)
	s.runStep(ctx, "writing", tasks, s.writeFiles)
	for _, t := range tasks {
		t.Files = slices.DeleteFunc(t.Files, func(file *File) bool { return file.Outcome == "" })
	}
	return results
}

// compareWithCluster sets the task's target and names, and the state of each name. It returns the result of [Session.selectSecrets] and the cluster's secrets.
func (s *Session) compareWithCluster(ctx context.Context, t *task, isBatch bool) (matchedOnlyByGlob map[string]bool, cluster map[string]storedSecret, err error) {
	err = s.resolveTarget(ctx, t, isBatch)
	if err == nil {
		cluster, err = s.buildkite.listClusterSecrets(ctx, phaseBefore, s.Organization, t.target.cluster)
	}
	if err == nil {
		matchedOnlyByGlob, err = s.selectSecrets(ctx, t)
	}
	for i, secret := range t.Names {
		t.Names[i].State = t.target.classifyKey(secret.Key, cluster)
		if t.Names[i].State == Present && secret.Environment != "" && !cluster[secret.Key].policy.limitsBranches() {
			t.Warnings = append(t.Warnings, fmt.Sprintf("builds of any branch can read %s: add build_branch to its access policy", secret.Key))
		}
	}
	return matchedOnlyByGlob, cluster, err
}

func (s *Session) checkNames(t *task, matchedOnlyByGlob map[string]bool) error {
	var taken []string
	for _, secret := range t.Names {
		switch {
		case secret.State == Taken:
			taken = append(taken, secret.Key)
		case secret.State != Invalid:
		case matchedOnlyByGlob[secret.String()] || s.Partial:
			t.Warnings = append(t.Warnings, checkKey(secret.Key).Error())
		default:
			return hint.Wrap(checkKey(secret.Key), "rename it on GitHub and in the workflows, or leave it out with --except")
		}
	}
	if len(taken) > 0 {
		return newTakenError(taken, "if the value is the same, add the pipeline to that secret's policy; otherwise rename yours, or leave it out with --except")
	}
	return nil
}

func newTakenError(keys []string, hintText string) error {
	return newConflictError(fmt.Errorf("the cluster already has %s, which a migration never overwrites", formatTruncatedList(keys)), hintText)
}

// planFiles adds new files, not yet written, for the missing names that the checkout's files leave out.
func (s *Session) planFiles(ctx context.Context, t *task) error {
	inUse, err := t.readFiles()
	if err != nil {
		return err
	}
	covered := map[string]*File{}
	for _, file := range t.Files {
		for _, secret := range file.manifest.listSecrets() {
			covered[secret.String()] = file
		}
	}
	var m *Manifest
	for _, secret := range t.Names {
		if secret.State != Missing {
			continue
		}
		policy, err := s.resolvePolicy(ctx, t, secret.Environment)
		if err != nil {
			return err
		}
		if file := covered[secret.String()]; file != nil {
			if old := file.manifest; old.Organization != s.Organization || old.Cluster != t.target.cluster || !old.Policy.isEqual(policy) {
				return hint.Wrap(fmt.Errorf("%s already moves %s, to another cluster or under another policy", file.Path, secret), "no file is ever replaced: delete it first")
			}
			file.Outcome = Prepared
			continue
		}
		if m == nil || m.Environment != secret.Environment || len(m.Names) == maxSecrets {
			if m, err = s.newManifest(ctx, t, secret.Environment, policy); err != nil {
				return err
			}
			t.Files = append(t.Files, &File{Path: reserveWorkflowPath(inUse, secret.Environment), New: true, manifest: m})
		}
		m.Names = append(m.Names, secret.Name)
	}
	for _, file := range t.Files {
		var renderErr error
		file.text, renderErr = file.manifest.Render()
		err = errors.Join(err, renderErr)
	}
	return err
}

func (s *Session) newManifest(ctx context.Context, t *task, environment string, policy Policy) (m *Manifest, err error) {
	m = &Manifest{
		Repository: t.repo.String(), RepositoryID: t.repo.id, OwnerID: t.repo.ownerID, Environment: environment,
		RunsOn: s.RunsOn, Organization: s.Organization, Cluster: t.target.cluster, Policy: policy,
	}
	if environment != "" {
		m.Deployment, err = s.github.hasCustomRules(ctx, t.repo, environment)
	}
	if m.Deployment {
		t.Warnings = append(t.Warnings, fmt.Sprintf("the environment %s has custom protection rules, so moving its secrets makes a deployment", environment))
	}
	return m, err
}

func (s *Session) writeFiles(_ context.Context, t *task) error {
	root, err := t.openCheckout()
	if err != nil {
		return err
	}
	defer root.Close()
	t.Outcome = Complete
	for _, file := range t.Files {
		switch {
		case file.New && s.DryRun:
			file.Outcome, t.Outcome = Checked, Checked
		case file.New:
			if err := createFile(root, file); err != nil {
				return err
			}
			file.Outcome, t.Outcome = Prepared, Prepared
		case file.Outcome == Prepared:
			t.Outcome = Prepared // existing files come first, so a new file determines the outcome
		}
	}
	return nil
}

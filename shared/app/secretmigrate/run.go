package secretmigrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/base/retry"
)

// A cluster's secrets are listed once before the first workflow starts, and once after the last one ends.
const phaseBefore, phaseAfter = "before", "after"

// The poll interval grows exponentially, to conserve GitHub's hourly quota.
const initialPollInterval, maxPollInterval = 200 * time.Millisecond, 10 * time.Second

// Run starts each checkout's migration workflows whose secrets are not on
// Buildkite yet. It checks every request before it starts any.
func (s *Session) Run(ctx context.Context, requests []Request) []*Result {
	tasks, results := newTasks(requests)
	s.resolveRepositories(ctx, tasks)
	s.runStep(ctx, "checking", tasks, s.checkFiles)
	var claims []claim
	for _, t := range tasks {
		for _, file := range t.Files {
			for _, secret := range file.manifest.listSecrets() {
				if file.Outcome == "" {
					secret.State = Missing
					claims = append(claims, claim{t, file.manifest.Cluster, secret})
				}
			}
		}
	}
	rejectDuplicateKeys(claims)
	s.runStep(ctx, "migrating", tasks, func(ctx context.Context, t *task) error {
		t.runFileStep(ctx, "", func(ctx context.Context, file *File) error { return s.startMigration(ctx, t, file) })
		return nil
	})
	for _, t := range tasks {
		if s.Wait > 0 {
			t.runFileStep(ctx, Dispatched, s.confirmSecretsExist)
		}
		t.setOutcomeFromFiles()
	}
	return results
}

// runFileStep runs step for each file that has the given outcome. A failure does not stop the other files.
func (t *task) runFileStep(ctx context.Context, outcome Outcome, step func(context.Context, *File) error) {
	for _, file := range t.Files {
		if file.Outcome != outcome {
			continue
		}
		if err := runUnlessCancelled(ctx, file, step); err != nil {
			file.Outcome = classifyError(err)
			t.recordError(fmt.Errorf("%s: %w", file.Path, err))
		}
	}
}

// setOutcomeFromFiles gives a task that has not failed the outcome of its least finished file.
func (t *task) setOutcomeFromFiles() {
	for _, outcome := range []Outcome{Checked, Dispatched, Migrated} {
		if slices.ContainsFunc(t.Files, func(file *File) bool { return file.Outcome == outcome }) {
			t.Outcome = cmp.Or(t.Outcome, outcome)
		}
	}
	t.Outcome = cmp.Or(t.Outcome, Complete)
}

// checkFiles reads the task's workflows, and marks those whose secrets already exist.
func (s *Session) checkFiles(ctx context.Context, t *task) error {
	if _, err := t.readFiles(); err != nil {
		return err
	}
	if len(t.Files) == 0 && !t.IsComplete {
		return hint.Wrap(errors.New("the checkout has no migration workflow"), "write one with `gha-secret-migrate prepare`")
	}
	t.runFileStep(ctx, "", func(ctx context.Context, file *File) error {
		m := file.manifest
		if s.Organization != "" && m.Organization != s.Organization {
			return fmt.Errorf("the workflow is for the organization %s, not %s", m.Organization, s.Organization)
		}
		cluster, err := s.buildkite.listClusterSecrets(ctx, phaseBefore, m.Organization, m.Cluster)
		if err != nil {
			return err
		}
		existing := slices.DeleteFunc(m.listKeys(), func(key string) bool { _, exists := cluster[key]; return !exists })
		hasOtherPolicy := func(key string) bool { return !cluster[key].policy.isEqual(m.Policy) }
		if len(existing) == len(m.Names) && !slices.ContainsFunc(existing, hasOtherPolicy) {
			file.Outcome = Complete
		} else if len(existing) > 0 {
			return newTakenError(existing, "delete the workflow, and prepare one for what is left")
		}
		return nil
	})
	return nil
}

// startMigration grants and dispatches one workflow and, if the session waits, polls it until it ends.
func (s *Session) startMigration(ctx context.Context, t *task, file *File) error {
	if !s.DryRun {
		// Wait first, to minimize the time in which the grant can expire or the branch can move.
		if err := s.dispatchLimiter.Wait(ctx, s.Pace); err != nil {
			return err
		}
	}
	commit, err := s.findReviewedCommit(ctx, t.repo, file)
	if err == nil && file.manifest.Environment != "" {
		err = s.checkEnvironment(ctx, t.repo, file.manifest)
	}
	if err != nil || s.DryRun {
		file.Outcome = Checked
		return err
	}
	grant, err := s.buildkite.createGrant(ctx, t.repo, file, commit)
	if err != nil {
		return err
	}
	run, err := s.github.dispatchWorkflow(ctx, t.repo, file.Path, grant)
	if err != nil {
		return err
	}
	file.Outcome, file.RunURL = Dispatched, run.GetHTMLURL()
	if s.Wait == 0 {
		return nil
	}
	if run.GetWorkflowRunID() == 0 {
		return hint.Wrap(errors.New("GitHub did not say which run it started"), "`gha-secret-migrate status` shows when the secrets have arrived")
	}
	return s.waitForRun(ctx, t.repo, run.GetWorkflowRunID(), commit)
}

// findReviewedCommit returns the head commit of the default branch, if its copy of file is identical to the checkout's.
func (s *Session) findReviewedCommit(ctx context.Context, r *repository, file *File) (commit string, err error) {
	if commit, err = s.github.getHeadCommit(ctx, r); err != nil {
		return "", err
	}
	text, err := s.github.readFile(ctx, r, commit, file.Path)
	if isNotFound(err) {
		return "", hint.Wrap(fmt.Errorf("the workflow is not on %s", r.branch), "commit it, and push or merge it")
	} else if err != nil {
		return "", err
	}
	if text, err = readWorkflow(strings.NewReader(text)); err != nil {
		return "", err
	}
	if line := findFirstDifferentLine(text, file.text); line > 0 {
		return "", hint.Wrap(fmt.Errorf("the copy on %s differs at line %d", r.branch, line), "review the difference, and make the two the same")
	}
	return commit, nil
}

// checkEnvironment finds what has changed in a workflow's environment since it was prepared.
func (s *Session) checkEnvironment(ctx context.Context, r *repository, m *Manifest) error {
	if !m.Policy.limitsBranches() {
		return hint.Wrap(fmt.Errorf("the access policy lets builds of any branch read the secrets of the environment %s", m.Environment),
			"delete the workflow, and prepare it again")
	}
	if hasCustomRules, err := s.github.hasCustomRules(ctx, r, m.Environment); err != nil {
		return err
	} else if hasCustomRules && !m.Deployment {
		return hint.Wrap(fmt.Errorf("the environment %s now has custom protection rules, which fail a job that makes no deployment", m.Environment),
			"delete the workflow, and prepare it again")
	}
	return s.checkSecretsStillExist(ctx, r, m)
}

// checkSecretsStillExist guards against GitHub's fallback: for a name that the environment
// has lost, the workflow would send the repository's value under the environment's key.
func (s *Session) checkSecretsStillExist(ctx context.Context, r *repository, m *Manifest) error {
	defined, err := s.github.listEnvironmentSecrets(ctx, r, m.Environment)
	if err != nil {
		return err
	}
	for _, name := range m.Names {
		if !slices.ContainsFunc(defined, func(secret Secret) bool { return secret.Name == name }) {
			return hint.Wrap(fmt.Errorf("the environment %s no longer has %s", m.Environment, name), "delete the workflow, and prepare it again")
		}
	}
	return nil
}

func (s *Session) waitForRun(ctx context.Context, r *repository, id int64, commit string) error {
	deadline := time.Now().Add(s.Wait)
	for interval := initialPollInterval; ; interval = min(2*interval, maxPollInterval) {
		if err := retry.Sleep(ctx, min(interval, time.Until(deadline))); err != nil {
			return err
		}
		run, err := s.github.getRun(ctx, r, id)
		switch isExpired := time.Now().After(deadline); {
		case isNotFound(err) && !isExpired: // the API may not list a new run immediately
		case err != nil:
			return err
		case run.GetHeadSHA() != commit:
			return hint.Wrap(fmt.Errorf("%s moved from %.7s to %.7s after the grant was made, which invalidates it", r.branch, commit, run.GetHeadSHA()), "run the command again")
		case run.GetStatus() == "completed" && run.GetConclusion() == "success":
			return nil
		case run.GetStatus() == "completed":
			return hint.Wrap(fmt.Errorf("the workflow run ended with %s", run.GetConclusion()), "see the run's log: "+run.GetHTMLURL())
		case isExpired:
			return hint.Wrap(fmt.Errorf("the workflow run is still %s after %v", run.GetStatus(), s.Wait), "the run may need a runner or an approval: "+run.GetHTMLURL())
		}
	}
}

// confirmSecretsExist checks that the cluster has the file's keys, which a successful run does not prove.
func (s *Session) confirmSecretsExist(ctx context.Context, file *File) error {
	m := file.manifest
	cluster, err := s.buildkite.listClusterSecrets(ctx, phaseAfter, m.Organization, m.Cluster)
	if err != nil {
		return err
	}
	if missingKeys := slices.DeleteFunc(m.listKeys(), func(key string) bool { _, exists := cluster[key]; return exists }); len(missingKeys) > 0 {
		return fmt.Errorf("the workflow run succeeded, but the cluster does not have %s", formatTruncatedList(missingKeys))
	}
	file.Outcome = Migrated
	return nil
}

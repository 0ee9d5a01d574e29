// Package facts adds a repository's variables and environments to its facts record, before planning.
//
// [Gather] adds the operator's settings and, on Buildkite, GitHub's variables
// and environments. It runs after locking because a called workflow can name
// an environment. It requests only what a workflow mentions.
package facts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Source reads a repository's settings from GitHub. Its methods return an
// error that wraps [errors.ErrUnsupported] if the service does not provide them.
type Source interface {
	// FetchVariables returns the organization's variables, overridden by the repository's.
	FetchVariables(ctx context.Context, repository string) (map[string]string, error)
	// FetchEnvironments returns one environment for each name, in order.
	FetchEnvironments(ctx context.Context, repository string, names []string) ([]GitHubEnvironment, error)
}

// Gather completes the facts of a locked stream. source may be nil.
func Gather(ctx context.Context, s *stream.Stream, settings *config.Config, source Source) error {
	policy, err := settings.ResolvePolicy(config.Local) // fork-credentials has the same default in every profile
	if err != nil {
		return err
	}
	for _, f := range s.Facts {
		configured := ListConfiguredEnvironments(settings.Environments)
		f.Token, f.OIDC, f.Environments = settings.Token.Rules, settings.OIDC, configured
		f.ForkCredentials = policy.ForkCredentials
		addSecretOwners(f, configured)
		if i := slices.IndexFunc(s.Events, func(e *stream.Event) bool { return e.Root == f.Root }); source != nil && i >= 0 {
			if err := fetchGitHubSettings(ctx, s, s.Events[i], f, settings.Environments, source); err != nil {
				return err
			}
			addSecretOwners(f, f.Environments)
			if err := fetchSecretOwners(ctx, s, s.Events[i], f, configured, source); err != nil {
				return err
			}
		}
		s.SetDigest(f)
	}
	return nil
}

func fetchGitHubSettings(ctx context.Context, s *stream.Stream, event *stream.Event, f *stream.Facts, configured config.Environments, source Source) error {
	if isMentioned(s, "vars") {
		variables, err := source.FetchVariables(ctx, event.Repository)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("reading the repository's variables: %w", err)
		}
		f.Variables = stream.MergeVariables(variables, f.Variables)
	}
	names := plan.ListEnvironmentNames(s, event, f)
	f.Environments = nil
	if len(names) == 0 {
		return nil
	}
	found, err := source.FetchEnvironments(ctx, event.Repository, names)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("reading the repository's environments: %w", err)
	}
	for i, name := range names {
		settings, isConfigured := findEnvironment(configured, name)
		switch {
		case err == nil:
			f.Environments = append(f.Environments, mergeEnvironment(name, settings, found[i]))
		case isConfigured:
			f.Environments = append(f.Environments, mergeEnvironment(name, settings, GitHubEnvironment{}))
		default:
			f.Environments = append(f.Environments, &stream.Environment{Name: name, Unenforced: []string{
				fmt.Sprintf("the protection rules cannot be read (%v): describe the environment under [environments.%q]", err, name),
			}})
		}
	}
	return nil
}

// isMentioned reports whether word occurs in a runnable or called workflow.
func isMentioned(s *stream.Stream, word string) bool {
	containsWord := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return slices.ContainsFunc(s.ListRunnableWorkflows(), func(w *stream.Workflow) bool { return containsWord(w.Text) }) ||
		slices.ContainsFunc(s.Locks, func(l *stream.Lock) bool { return l.Workflow != nil && containsWord(l.Text) })
}

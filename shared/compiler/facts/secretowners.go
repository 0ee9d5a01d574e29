package facts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxOwnerCandidates bounds the environments that are looked up only for their secret names.
// Buildkite limits the number of requests that one job can make.
const maxOwnerCandidates = 100

// ErrRejected is wrapped by a [Source] whose service rejects a request with a permanent error.
var ErrRejected = errors.New("request rejected")

// addSecretOwners records in f which of environments store a secret under each key.
func addSecretOwners(f *stream.Facts, environments stream.Environments) {
	for _, e := range environments {
		for _, name := range e.Secrets {
			key := stream.FormatEnvironmentSecret(e.Name, name)
			if f.SecretOwners == nil {
				f.SecretOwners = map[string][]string{}
			}
			if !containsFold(f.SecretOwners[key], e.Name) {
				f.SecretOwners[key] = append(f.SecretOwners[key], e.Name)
			}
		}
	}
}

// fetchSecretOwners looks up the environments that no triggered job declares, but that may own a secret
// which such a job reads. Buildkite cannot list environments, so the names are derived from the secrets' keys.
func fetchSecretOwners(ctx context.Context, s *stream.Stream, event *stream.Event, f *stream.Facts, configured stream.Environments, source Source) error {
	if !isMentioned(s, "secrets") || event.RunsForkWorkflow() && !f.ForkCredentials {
		return nil
	}
	triggered := *s
	triggered.Workflows = slices.DeleteFunc(slices.Clone(s.ListRunnableWorkflows()), func(w *stream.Workflow) bool { return w.Root != f.Root })
	keys := listSecretKeys(&triggered, f.Environments)
	if len(keys) == 0 {
		return nil
	}
	names := listOwnerCandidates(keys, listKnownEnvironments(s, configured))
	names = slices.DeleteFunc(names, func(name string) bool { return f.Environments.FindByName(name) != nil })
	warn := func(format string, args ...any) {
		w := triggered.Workflows[0]
		s.AddDiagnostics(w, diag.New(codes.EnvironmentUnknown, diag.Pos{Line: 1, Column: 1}, format, args...).WithSeverity(diag.Warning).
			WithHelp("list the secrets of each environment under [environments] in the configuration"))
	}
	if len(names) > maxOwnerCandidates {
		warn("only %d of %d possible environments were checked for the secrets that the jobs read", maxOwnerCandidates, len(names))
		names = names[:maxOwnerCandidates]
	}
	if len(names) == 0 {
		return nil
	}
	found, err := source.FetchEnvironments(ctx, event.Repository, names)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case errors.Is(err, ErrRejected):
		warn("cannot check whether the secrets that the jobs read belong to an environment: %v", err)
		return nil
	case err != nil:
		return fmt.Errorf("reading the secret names of the repository's environments: %w", err)
	}
	for i, name := range names {
		e := &stream.Environment{Name: name}
		for _, secret := range found[i].Secrets {
			e.Secrets = append(e.Secrets, strings.ToUpper(secret))
		}
		addSecretOwners(f, stream.Environments{e})
	}
	return nil
}

// listSecretKeys returns the keys that the jobs of s can fetch, directly or through one of the declared environments.
func listSecretKeys(s *stream.Stream, declared stream.Environments) (keys []string) {
	reads, _ := plan.FindSecretReads(s) // the planner reports the diagnostics
	for _, read := range reads {
		if read.RepositorySecret != "" {
			keys = append(keys, read.RepositorySecret)
		}
		for _, e := range declared {
			if slices.Contains(e.Secrets, read.Name) {
				keys = append(keys, stream.FormatEnvironmentSecret(e.Name, read.Name))
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// listKnownEnvironments returns the names that the configuration or any workflow of s mentions, triggered or not.
func listKnownEnvironments(s *stream.Stream, configured stream.Environments) (names []string) {
	for _, e := range configured {
		names = append(names, e.Name)
	}
	reads, _ := plan.FindSecretReads(s)
	for _, read := range reads {
		if read.Environment != "" {
			names = append(names, read.Environment)
		}
	}
	return names
}

// listOwnerCandidates returns the names of the environments whose prefix starts one of keys:
// first those in knownNames, then those spelled from the keys, with the most common separators first.
func listOwnerCandidates(keys, knownNames []string) (names []string) {
	addName := func(name string) {
		prefix := stream.FormatEnvironmentSecret(name, "")
		if name != "" && !containsFold(names, name) && slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, prefix) }) {
			names = append(names, name)
		}
	}
	for _, name := range knownNames {
		addName(name)
	}
	for _, separator := range []string{"-", "_", "/", ".", " "} {
		for _, key := range keys {
			words := strings.Split(strings.ToLower(strings.TrimPrefix(key, "_")), "_")
			for wordCount := 1; wordCount < len(words); wordCount++ {
				addName(strings.Join(words[:wordCount], separator))
			}
		}
	}
	return names
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

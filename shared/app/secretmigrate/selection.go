package secretmigrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// ExtractRequests returns a request for each repository in a stream, for the secrets that its workflows read.
func ExtractRequests(s *stream.Stream) (requests []Request) {
	byRoot, parsed := map[string]*stream.Stream{}, map[string]bool{}
	getStream := func(root string) *stream.Stream {
		if byRoot[root] == nil {
			byRoot[root] = stream.New(s.Begin.Dir)
			requests = append(requests, Request{Dir: s.ResolveRoot(root), Used: true, Workflows: byRoot[root]})
		}
		return byRoot[root]
	}
	for _, w := range s.Workflows {
		unmarked := *w
		unmarked.Annotations = stream.Annotations{} // marks apply to one event, but secrets are needed for all events
		getStream(w.Root).Workflows, parsed[w.Name()] = append(getStream(w.Root).Workflows, &unmarked), true
	}
	for _, d := range s.Diagnostics {
		if d.Severity == diag.Error && !parsed[d.Workflow] {
			root, _, _ := strings.Cut(d.Workflow, workflowsDir+"/")
			root = path.Clean(root)
			getStream(root).Diagnostics = append(getStream(root).Diagnostics, d)
		}
	}
	return requests
}

// listSecretReads returns the secrets that the task's workflows read under any event, and a message for each read that cannot be determined.
func (t *task) listSecretReads(ctx context.Context) (reads []plan.SecretRead, unknownReads []string, err error) {
	s := t.Workflows
	if s == nil {
		if t.Dir == "" {
			return nil, nil, newNoCheckoutError()
		}
		dir, err := filepath.Abs(t.Dir)
		if err != nil {
			return nil, nil, err
		}
		s = stream.New(dir)
		parse.Run(s, parse.FindTargets(dir, []string{dir}))
	}
	if entries, err := os.ReadDir(filepath.Join(t.Dir, workflowsDir)); len(s.Workflows)+len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return nil, nil, nil // a repository without workflows reads nothing
	}
	s.Workflows = slices.DeleteFunc(s.Workflows, func(w *stream.Workflow) bool {
		// A reusable workflow gets its secrets from its callers, and a migration workflow reads every secret that it copies.
		onlyCalled := len(w.Definition.On) == 1 && w.Definition.FindTrigger("workflow_call") != nil
		return onlyCalled || strings.HasPrefix(w.Text, marker)
	})
	if err := lock.Run(ctx, s, lock.Options{SkipTrees: true}); err != nil {
		return nil, nil, err
	}
	reads, diagnostics := plan.FindSecretReads(s)
	for _, d := range slices.Concat(s.Diagnostics, diagnostics).Sorted() {
		if d.Severity == diag.Error {
			unknownReads = append(unknownReads, d.Error())
		}
	}
	return reads, unknownReads, nil
}

// A selection is the secrets that a repository has, and those that are selected.
type selection struct {
	*task
	all      []Secret
	selected map[Secret]bool
}

// selectSecrets sets the task's names, and returns those that only a glob matched.
func (s *Session) selectSecrets(ctx context.Context, t *task) (matchedOnlyByGlob map[string]bool, err error) {
	var reads []plan.SecretRead
	if t.Used {
		var unknownReads []string
		if reads, unknownReads, err = t.listSecretReads(ctx); err != nil {
			return nil, err
		}
		if len(unknownReads) > 0 && !s.Partial {
			return nil, hint.Wrap(fmt.Errorf("cannot determine all the secrets that the workflows use: %s", formatTruncatedList(unknownReads)),
				"fix or exclude those workflows, or pass --partial and name their secrets with --secret")
		}
		t.Warnings = append(t.Warnings, unknownReads...)
	}
	isInteractive := !t.Used && len(t.Secrets) == 0
	selector := &selection{task: t, selected: map[Secret]bool{}}
	if selector.all, err = s.listAvailableSecrets(ctx, t, reads, isInteractive); err != nil {
		return nil, err
	}
	if isInteractive {
		if s.Choose == nil {
			return nil, errors.New("the request names no secrets")
		} else if t.Secrets, err = s.Choose(selector.all); err != nil {
			return nil, err
		}
	}
	for _, read := range reads {
		selector.selectForRead(read)
	}
	if matchedOnlyByGlob, err = selector.selectByPatterns(); err != nil {
		return nil, err
	}
	for _, secret := range selector.all {
		if selector.selected[secret] && !slices.ContainsFunc(t.Except, secret.Matches) {
			t.Names = append(t.Names, secret)
		}
	}
	if len(t.Names) == 0 {
		t.Warnings = append(t.Warnings, "the request selects no secret")
	}
	slices.Sort(t.Warnings)
	t.Warnings = slices.Compact(t.Warnings)
	return matchedOnlyByGlob, nil
}

// listAvailableSecrets lists the repository's secrets. It skips the environments that the task cannot select.
func (s *Session) listAvailableSecrets(ctx context.Context, t *task, reads []plan.SecretRead, needsAllEnvironments bool) ([]Secret, error) {
	var patterns []string
	for _, pattern := range t.Secrets {
		environment, _ := splitPattern(pattern)
		patterns = append(patterns, environment)
	}
	for _, read := range reads {
		patterns, needsAllEnvironments = append(patterns, read.Environment), needsAllEnvironments || read.AnyEnvironment
	}
	patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "" })
	all, err := s.github.listSecrets(ctx, t.repo)
	if err != nil || !needsAllEnvironments && len(patterns) == 0 {
		return all, err
	}
	environmentSecrets, err := s.github.listAllEnvironmentSecrets(ctx, t.repo, func(environment string) bool {
		return needsAllEnvironments || slices.ContainsFunc(patterns, func(pattern string) bool { return matchGlob(pattern, environment) })
	})
	return append(all, environmentSecrets...), err
}

// selectMatching reports whether any secret matched.
func (selector *selection) selectMatching(match func(Secret) bool) (found bool) {
	for _, secret := range selector.all {
		if match(secret) {
			selector.selected[secret], found = true, true
		}
	}
	return found
}

// selectForRead follows GitHub: the environment's secret if it has one, and otherwise the repository's or organization's.
func (selector *selection) selectForRead(read plan.SecretRead) {
	inEnvironment := selector.selectMatching(func(s Secret) bool {
		return s.Environment != "" && s.Name == read.Name && (read.AnyEnvironment || strings.EqualFold(s.Environment, read.Environment))
	})
	if inEnvironment && !read.AnyEnvironment || read.RepositorySecret == "" {
		return
	}
	if !selector.selectMatching(func(s Secret) bool { return s.Environment == "" && s.Name == read.RepositorySecret }) && !inEnvironment {
		selector.Warnings = append(selector.Warnings, fmt.Sprintf("a job reads %s, which is not set on GitHub", read.RepositorySecret))
	}
}

func (selector *selection) selectByPatterns() (matchedOnlyByGlob map[string]bool, err error) {
	matchedOnlyByGlob = map[string]bool{}
	for _, pattern := range selector.Secrets {
		isGlob := strings.ContainsAny(pattern, "*?[")
		found := selector.selectMatching(func(s Secret) bool {
			matches := s.Matches(pattern)
			if matches {
				matchedOnlyByGlob[s.String()] = isGlob && (matchedOnlyByGlob[s.String()] || !selector.selected[s])
			}
			return matches
		})
		if !found && pattern != "*" && pattern != "*/*" {
			return nil, selector.newNoMatchError(pattern)
		}
	}
	return matchedOnlyByGlob, nil
}

func (selector *selection) newNoMatchError(pattern string) error {
	var names []string
	for _, secret := range selector.all {
		names = append(names, secret.String())
	}
	err := fmt.Errorf("no secret on GitHub matches %q", pattern)
	if suggestion, ok := diag.FindClosest(pattern, names); ok {
		return hint.Wrap(err, fmt.Sprintf("did you mean %q?", suggestion))
	}
	return hint.Wrap(err, "`gha-secret-migrate status` lists them")
}

package report

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options describe the installation that workflows are evaluated for.
type Options struct {
	Config *config.Config
	Policy policy.Options // of the hosted or the self-hosted profile
	// CompletedSetup lists the codes of the setup findings to omit.
	CompletedSetup []string
}

// BuildFromTargets reports on workflow files, which are relative to dir. Remote sources are resolved only if sources.Resolve is true.
func BuildFromTargets(ctx context.Context, dir string, targets []parse.Target, sources lock.Options, opts Options) (*Report, error) {
	byRoot := map[string][]parse.Target{}
	for _, target := range targets {
		root := target.Root
		if target.Err != nil {
			root, _ = splitWorkflowName(target.Name())
		}
		byRoot[root] = append(byRoot[root], target)
	}
	return opts.buildReport(ctx, stream.New(dir), slices.Sorted(maps.Keys(byRoot)), func(ctx context.Context, root string) (*stream.Stream, error) {
		s := stream.New(dir)
		analysis := compiler.Options{Mode: compiler.Analyze, Targets: byRoot[root], Lock: sources}
		compiler.Parse(s, analysis)
		if !sources.Resolve {
			return s, nil
		}
		return s, compiler.Lock(ctx, s, analysis)
	})
}

// BuildFromStream reports on a stream from any stage.
func BuildFromStream(ctx context.Context, s *stream.Stream, opts Options) (*Report, error) {
	parts := splitByRepository(s)
	return opts.buildReport(ctx, s, slices.Sorted(maps.Keys(parts)), func(_ context.Context, root string) (*stream.Stream, error) {
		return parts[root], nil
	})
}

// buildReport evaluates the repositories concurrently. Each stream is released once it is evaluated.
func (o Options) buildReport(ctx context.Context, base *stream.Stream, roots []string, loadStream func(context.Context, string) (*stream.Stream, error)) (*Report, error) {
	r := &Report{Version: version.Get(), Profile: o.Policy.Profile, Repositories: make([]*Repository, len(roots))}
	names, hasErrors := listShortNames(base, roots), make([]bool, len(roots))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, root := range roots {
		group.Go(func() error {
			s, err := loadStream(ctx, root)
			if err != nil {
				return err
			}
			r.Repositories[i] = &Repository{Name: names[i], Root: root}
			hasErrors[i] = s.Diagnostics.HasErrors()
			r.Repositories[i].Workflows, err = o.evaluateRepository(ctx, s)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r.HasInputErrors = slices.Contains(hasErrors, true)
	r.computeSummaries()
	return r, nil
}

// splitByRepository returns a stream for each repository, with the records that its evaluation needs.
func splitByRepository(s *stream.Stream) map[string]*stream.Stream {
	locks := make(map[stream.Digest]*stream.Lock, len(s.Locks))
	for _, l := range s.Locks {
		locks[l.Digest] = l
	}
	parts, roots := map[string]*stream.Stream{}, map[string]string{}
	getPart := func(workflow string) *stream.Stream {
		root, ok := roots[workflow]
		if !ok {
			root, _ = splitWorkflowName(workflow)
		}
		if parts[root] == nil {
			parts[root] = &stream.Stream{Begin: s.Begin}
		}
		return parts[root]
	}
	for _, w := range s.Workflows {
		roots[w.Name()] = w.Root
		part := getPart(w.Name())
		part.Workflows = append(part.Workflows, w)
		part.Locks = append(part.Locks, lockset.CollectTransitive(w.Locks, func(d stream.Digest) *stream.Lock { return locks[d] })...)
	}
	for _, d := range s.Diagnostics {
		part := getPart(d.Workflow)
		part.Diagnostics = append(part.Diagnostics, d)
	}
	for _, result := range s.Results {
		part := getPart(result.Workflow)
		part.Results = append(part.Results, result)
	}
	return parts
}

// splitWorkflowName returns the repository of a name that has no workflow record: a file that does not parse, or a directory without workflows.
func splitWorkflowName(name string) (root, file string) {
	if i := strings.LastIndex("/"+name, "/.github/workflows/"); i >= 0 {
		return path.Clean(name[:i]), name[i:]
	}
	if ext := strings.ToLower(path.Ext(name)); ext == ".yml" || ext == ".yaml" {
		return path.Dir(name), path.Base(name)
	}
	return path.Clean(name), "."
}

// listShortNames returns each root's directory without the parents that all of them share.
func listShortNames(s *stream.Stream, roots []string) []string {
	names, commonPrefix := make([]string, len(roots)), ""
	for i, root := range roots {
		names[i] = filepath.ToSlash(s.ResolveRoot(root))
		if i == 0 {
			commonPrefix, _ = path.Split(names[i])
		}
		for !strings.HasPrefix(names[i], commonPrefix) {
			commonPrefix, _ = path.Split(strings.TrimSuffix(commonPrefix, "/"))
		}
	}
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], commonPrefix)
	}
	return names
}

package secretmigrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-github/v94/github"
)

const branchClaim = "build_branch"

// limitsBranches reports whether r has a build_branch claim that excludes some branch.
func (r Rule) limitsBranches() bool {
	return r[branchClaim] != nil && !slices.ContainsFunc(r[branchClaim], isWildcard)
}

// limitsBranches reports whether every rule of p excludes some branch.
func (p Policy) limitsBranches() bool {
	return len(p) > 0 && !slices.ContainsFunc(p, func(rule Rule) bool { return !rule.limitsBranches() })
}

// withBranches returns a copy of p in which each rule that allows every branch is limited to branches.
func (p Policy) withBranches(branches []string) Policy {
	limited := make(Policy, len(p))
	for i, rule := range p {
		limited[i] = maps.Clone(rule)
		if !rule.limitsBranches() {
			limited[i][branchClaim] = branches
		}
	}
	return limited
}

// isBranchRestrictionOf reports whether p is base, possibly with build_branch claims in the rules that allow every branch.
func (p Policy) isBranchRestrictionOf(base Policy) bool {
	return slices.EqualFunc(p, base, func(rule, baseRule Rule) bool {
		if !baseRule.limitsBranches() {
			rule = maps.Clone(rule)
			baseRule = maps.Clone(baseRule)
			delete(rule, branchClaim)
			delete(baseRule, branchClaim)
		}
		return maps.EqualFunc(rule, baseRule, slices.Equal)
	})
}

// resolvePolicy returns the access policy for the secrets of an environment, or for the other secrets if environment is "".
// An environment's policy always names branches: otherwise a build of any branch could bypass the protection rules.
func (s *Session) resolvePolicy(ctx context.Context, t *task, environment string) (Policy, error) {
	if environment == "" || t.target.policy.limitsBranches() {
		return t.target.policy, nil
	}
	if policy, isCached := t.environmentPolicies[environment]; isCached {
		return policy, nil
	}
	branches, tags, err := s.github.listDeploymentRefs(ctx, t.repo, environment)
	if err != nil {
		return nil, err
	}
	if len(tags) > 0 {
		t.Warnings = append(t.Warnings, fmt.Sprintf("build_branch cannot distinguish a tag from a branch, so a branch named like %s can also read the secrets of the environment %s", formatTruncatedList(tags), environment))
	}
	var patterns []string
	for _, pattern := range slices.Concat(branches, tags) {
		patterns = append(patterns, toBuildkitePattern(pattern))
	}
	if len(patterns) == 0 || slices.ContainsFunc(patterns, isWildcard) {
		patterns = []string{t.repo.branch}
		t.Warnings = append(t.Warnings, fmt.Sprintf("the environment %s names no deployment branches, or matches all with a wildcard, so only builds of %s can read its secrets: to allow others, set build_branch in --policy", environment, t.repo.branch))
	}
	slices.Sort(patterns)
	if t.environmentPolicies == nil {
		t.environmentPolicies = map[string]Policy{}
	}
	t.environmentPolicies[environment] = t.target.policy.withBranches(slices.Compact(patterns))
	return t.environmentPolicies[environment], nil
}

// toBuildkitePattern replaces GitHub's recursive wildcards with *, the only wildcard that Buildkite documents.
func toBuildkitePattern(pattern string) string {
	return strings.NewReplacer("**/*", "*", "**", "*").Replace(pattern)
}

// listDeploymentRefs returns the patterns of the branches and tags that can deploy to an environment. Both are empty if any ref can.
func (g *gitHub) listDeploymentRefs(ctx context.Context, r *repository, environment string) (branches, tags []string, err error) {
	operation := "reading the deployment branches of the environment " + environment
	found, _, err := g.Repositories.GetEnvironment(ctx, r.owner, r.name, environment)
	if err != nil {
		return nil, nil, wrapGitHubError(err, operation, "Actions: read")
	}
	page := github.ListOptions{PerPage: pageSize}
	switch mode := found.GetDeploymentBranchPolicy(); {
	case mode.GetProtectedBranches():
		for branch, err := range g.Repositories.ListBranchesIter(ctx, r.owner, r.name, &github.BranchListOptions{Protected: new(true), ListOptions: page}) {
			if err != nil {
				return nil, nil, wrapGitHubError(err, operation, "Contents: read")
			}
			branches = append(branches, branch.GetName())
		}
	case mode.GetCustomBranchPolicies():
		for pattern, err := range g.Repositories.ListDeploymentBranchPoliciesIter(ctx, r.owner, r.name, environment, &page) {
			switch {
			case err != nil:
				return nil, nil, wrapGitHubError(err, operation, "Actions: read")
			case pattern.GetType() == "tag":
				tags = append(tags, pattern.GetName())
			default:
				branches = append(branches, pattern.GetName())
			}
		}
	}
	return branches, tags, nil
}

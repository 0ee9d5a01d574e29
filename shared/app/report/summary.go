package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/permissions"
)

func newStatusCounts() StatusCounts {
	return StatusCounts{Ready: 0, Setup: 0, Unchecked: 0, Blocked: 0}
}

// computeSummaries sets every field that is derived from the workflows' results.
func (r *Report) computeSummaries() {
	r.Summary = Summary{newStatusCounts(), newStatusCounts()}
	for _, repository := range r.Repositories {
		repository.Status = Ready
		repository.Counts = newStatusCounts()
		for _, w := range repository.Workflows {
			repository.Status = selectWorse(repository.Status, w.Status)
			repository.Counts[w.Status]++
			r.Summary.Workflows[w.Status]++
		}
		r.Summary.Repositories[repository.Status]++
	}
	r.rankCauses()
	r.summarizeAccess()
}

// A usageCounter counts names once for each workflow and repository. Calls of addUse must be grouped by repository and workflow.
type usageCounter map[string]*usageEntry

type usageEntry struct {
	Usage
	lastRepository *Repository
	lastWorkflow   *Workflow
}

func (c usageCounter) addUse(name string, repository *Repository, w *Workflow) *Usage {
	if c[name] == nil {
		c[name] = &usageEntry{Name: name}
	}
	entry := c[name]
	if entry.lastRepository != repository {
		entry.lastRepository = repository
		entry.Repositories++
	}
	if entry.lastWorkflow != w {
		entry.lastWorkflow = w
		entry.Workflows++
	}
	return &entry.Usage
}

func (c usageCounter) listRanked() []*Usage {
	list := make([]*Usage, 0, len(c))
	for _, entry := range c {
		list = append(list, &entry.Usage)
	}
	slices.SortFunc(list, func(a, b *Usage) int {
		return cmp.Or(b.Exposed-a.Exposed, b.Repositories-a.Repositories, b.Workflows-a.Workflows, strings.Compare(a.Name, b.Name))
	})
	return list
}

type causeKey struct {
	code   string
	effect Status
}

func (r *Report) rankCauses() {
	causes, subjects := map[causeKey]*Cause{}, map[causeKey]usageCounter{}
	for _, repository := range r.Repositories {
		inRepository := map[*Cause]bool{}
		for _, w := range repository.Workflows {
			inWorkflow := map[*Cause]bool{}
			for _, f := range w.Findings {
				key := causeKey{f.Code, f.Effect}
				if causes[key] == nil {
					code := describeCode(f.Code)
					causes[key] = &Cause{Code: f.Code, Effect: f.Effect, Title: code.Title, Help: code.Help}
					subjects[key] = usageCounter{}
				}
				inWorkflow[causes[key]] = true
				if f.Subject != "" {
					subjects[key].addUse(f.Subject, repository, w)
				}
			}
			for cause := range inWorkflow {
				cause.Workflows++
			}
			if cause := findSoleCause(inWorkflow, w.Status); cause != nil {
				cause.UnblockedWorkflows++
			}
			maps.Copy(inRepository, inWorkflow)
		}
		for cause := range inRepository {
			cause.Repositories++
		}
		if cause := findSoleCause(inRepository, repository.Status); cause != nil {
			cause.UnblockedRepositories++
		}
	}
	r.Causes = []*Cause{}
	for key, cause := range causes {
		cause.Subjects = subjects[key].listRanked()
		r.Causes = append(r.Causes, cause)
	}
	slices.SortFunc(r.Causes, func(a, b *Cause) int {
		return cmp.Or(b.Effect.GetRank()-a.Effect.GetRank(), b.UnblockedRepositories-a.UnblockedRepositories,
			b.Repositories-a.Repositories, b.Workflows-a.Workflows, strings.Compare(a.Code, b.Code))
	})
}

// findSoleCause returns the only one of causes whose effect is status, or nil.
func findSoleCause(causes map[*Cause]bool, status Status) (only *Cause) {
	for cause := range causes {
		if cause.Effect != status || status == Ready {
			continue
		} else if only != nil {
			return nil
		}
		only = cause
	}
	return only
}

func (r *Report) summarizeAccess() {
	secrets, scopes, actions, runners := usageCounter{}, usageCounter{}, usageCounter{}, usageCounter{}
	unresolved := map[string]bool{}
	for _, repository := range r.Repositories {
		for _, w := range repository.Workflows {
			for _, job := range w.Jobs {
				for _, name := range job.Secrets {
					secrets.addUse(name, repository, w).Jobs++
				}
				for _, scope := range job.ListScopes() {
					scopes.addUse(scope, repository, w).Jobs++
				}
				for _, runner := range job.Runners {
					runners.addUse(strings.Join(runner.Labels, ", "), repository, w).Jobs++
				}
				for name, pinned := range job.getThirdPartyPins() {
					actions.addUse(name, repository, w).addJob(pinned, job.hasCredential())
				}
				for _, action := range job.Actions {
					if action.Unresolved {
						unresolved[action.Name+"@"+action.Ref] = true
					}
				}
			}
		}
	}
	r.Access = AccessSummary{secrets.listRanked(), scopes.listRanked(), actions.listRanked(), runners.listRanked()}
	r.NotChecked = describeLimitations(len(unresolved))
}

func (u *Usage) addJob(isPinned, hasCredential bool) {
	u.Jobs++
	if !isPinned {
		u.Unpinned++
		if hasCredential {
			u.Exposed++
		}
	}
}

// getThirdPartyPins returns the job's third-party actions, and whether every use of each is pinned.
func (j *Job) getThirdPartyPins() map[string]bool {
	pinned := map[string]bool{}
	for _, action := range j.Actions {
		if wasPinned, seen := pinned[action.Name]; action.ThirdParty {
			pinned[action.Name] = action.Pinned && (wasPinned || !seen)
		}
	}
	return pinned
}

// ListScopes returns the token's scopes in workflow syntax, and then id-token for OIDC.
func (j *Job) ListScopes() []string {
	scopes := j.Token.FormatEntries()
	if j.OIDC {
		scopes = append(scopes, "id-token: "+permissions.Write)
	}
	return scopes
}

func describeLimitations(unresolvedCount int) (sentences []string) {
	if unresolvedCount > 0 {
		sentences = append(sentences, fmt.Sprintf("Remote sources were not resolved (%d): whether they exist, what they call, "+
			"and whether they read the token by default. gha report --resolve resolves them.", unresolvedCount))
	}
	return append(sentences,
		"Existing settings in Buildkite and GitHub were not read. --done omits the setup that you have completed.",
		"Scripts were only searched for well-known commands. Tools that they expect from GitHub's runner images were not checked.")
}

package workflow

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

const maxIDLength = 100

func (p *parser) decodeJobs(t *Template, r *rule) []*Job {
	switch {
	case len(t.Entries) > p.limits.Jobs:
		p.errorf(codes.TooManyJobs, t.Entries[p.limits.Jobs].Key.Pos, "the workflow has more than %d jobs", p.limits.Jobs)
		return nil
	case len(t.Entries) == 0 && !p.incomplete[t]:
		p.errorf(codes.EmptyValue, t.Pos, "jobs lists no job")
	}
	jobs := make([]*Job, 0, len(t.Entries))
	for id, body := range t.literalEntries() {
		p.checkID(id)
		job := &Job{Pos: id.Pos, ID: id.Text, End: p.ends[body].end}
		p.decodeMapping(job, body, r)
		if _, ok := body.findValue("secrets").asLiteral(); ok {
			job.Call.InheritSecrets = true
		}
		if name, ok := job.Name.asLiteral(); ok && name.Text == "" {
			job.Name = nil
		}
		if job.RunsOn != nil && job.Steps == nil && p.errorCount == 0 {
			p.warnf(codes.MissingKey, job.Pos, "the job %q has no steps", job.ID)
		}
		jobs = append(jobs, job)
	}
	p.checkCycles(t.Pos, jobs, p.resolveNeeds(jobs))
	return jobs
}

func (p *parser) checkID(id String) {
	switch {
	case !expr.IsName(id.Text):
		p.errorf(codes.InvalidID, id.Pos, "%.60q is not a valid id", id.Text).
			setHelp("start with a letter or _, and go on with letters, digits, _ or -")
	case len(id.Text) >= maxIDLength:
		p.errorf(codes.InvalidID, id.Pos, "an id must be shorter than %d characters", maxIDLength)
	case strings.HasPrefix(id.Text, "__"):
		p.errorf(codes.InvalidID, id.Pos, "%q starts with __, which is reserved", id.Text)
	}
}

// resolveNeeds normalizes each entry of needs to the letter case of the job's ID, and returns the indexes of each job's needs.
func (p *parser) resolveNeeds(jobs []*Job) [][]int {
	ids, index := make([]string, len(jobs)), make(map[string]int, len(jobs))
	for i, job := range jobs {
		ids[i], index[strings.ToLower(job.ID)] = job.ID, i
	}
	edges := make([][]int, len(jobs))
	lastNeededBy := make([]*Job, len(jobs))
	for i, job := range jobs {
		written := job.Needs
		job.Needs = nil
		for _, need := range written {
			switch j, ok := index[strings.ToLower(need.Text)]; {
			case !ok:
				p.errorf(codes.UnknownJob, need.Pos, "%.60q needs %.60q, which is not a job", job.ID, need.Text).
					suggestClosest(need.Text, slices.Concat(ids[:i], ids[i+1:]))
			case lastNeededBy[j] != job:
				lastNeededBy[j] = job
				job.Needs, edges[i] = append(job.Needs, String{need.Pos, ids[j]}), append(edges[i], j)
			}
		}
	}
	return edges
}

// checkCycles reports each need that is part of a cycle, and none that merely leads to one.
func (p *parser) checkCycles(start diag.Pos, jobs []*Job, edges [][]int) {
	component := findStronglyConnectedComponents(edges)
	allHaveNeeds := !slices.ContainsFunc(edges, func(needs []int) bool { return needs == nil })
	for i, job := range jobs {
		for n, j := range edges[i] {
			switch need := job.Needs[n]; {
			case i == j:
				p.errorf(codes.NeedsCycle, need.Pos, "%q needs itself", job.ID)
			case component[i] != component[j]:
			case allHaveNeeds: // to GitHub, that is one error of the whole list
				p.errorf(codes.NeedsCycle, start, "no job can start: %q needs %q, which in turn waits for %[1]q", job.ID, need.Text)
				return
			default:
				p.errorf(codes.NeedsCycle, need.Pos, "%q needs %q, which in turn waits for %[1]q", job.ID, need.Text)
			}
		}
	}
}

// findStronglyConnectedComponents numbers a graph's strongly connected components from 1, by Tarjan's algorithm.
func findStronglyConnectedComponents(edges [][]int) []int {
	order, component := make([]int, len(edges)), make([]int, len(edges))
	var stack []int
	var visit func(v int) (lowLink int)
	visited := 0
	visit = func(v int) int {
		if order[v] != 0 {
			return order[v]
		}
		visited++
		order[v] = visited
		lowLink, height := visited, len(stack)
		stack = append(stack, v)
		for _, w := range edges[v] {
			if component[w] == 0 {
				lowLink = min(lowLink, visit(w))
			}
		}
		if lowLink == order[v] {
			for _, w := range stack[height:] {
				component[w] = lowLink
			}
			stack = stack[:height]
		}
		return lowLink
	}
	for v := range edges {
		visit(v)
	}
	return component
}

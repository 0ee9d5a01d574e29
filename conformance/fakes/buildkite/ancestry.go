package buildkite

import (
	"fmt"
	"maps"
	"time"
	"uuid"
)

// An Ancestor names a build, which need not exist.
type Ancestor struct {
	Pipeline string
	Number   int
	ID       string
}

// Ancestry is where a build came from. Only the REST API shows it.
type Ancestry struct{ RebuiltFrom, TriggeredFrom *Ancestor }

// AsAncestor returns the build's name.
func (b *Build) AsAncestor() *Ancestor { return &Ancestor{b.opts.Pipeline, b.Number, b.ID} }

// SetAncestry sets the build's ancestry.
func (b *Build) SetAncestry(from Ancestry) {
	_ = b.server.mutateState(func() error { b.ancestry = from; return nil })
}

// restAncestry follows the API's documentation, but for triggered_from, which only Buildkite's Go client describes.
type restAncestry struct {
	MergeQueue    map[string]string `json:"merge_queue"`
	RebuiltFrom   map[string]any    `json:"rebuilt_from"`
	TriggeredFrom map[string]any    `json:"triggered_from,omitempty"`
}

func (b *Build) buildRESTAncestry() (r restAncestry) {
	if b.opts.MergeQueue {
		r.MergeQueue = map[string]string{"base_branch": b.opts.BaseBranch}
	}
	if from := b.ancestry.RebuiltFrom; from != nil {
		url := fmt.Sprintf("%s/v2/organizations/%s/pipelines/%s/builds/%d", b.server.URL, Organization, from.Pipeline, from.Number)
		r.RebuiltFrom = map[string]any{"id": from.ID, "number": from.Number, "url": url}
	}
	if from := b.ancestry.TriggeredFrom; from != nil {
		r.TriggeredFrom = map[string]any{"build_id": from.ID, "build_number": from.Number, "build_pipeline_slug": from.Pipeline}
	}
	return r
}

// StartJobWithoutAgent starts a step's job with no agent behind it, for a test that acts as the job.
// It returns an OIDC token of that job, with any claims in changed replaced.
func (b *Build) StartJobWithoutAgent(step, audience string, changed map[string]any) (identity string, err error) {
	var claims map[string]any
	if err := b.withJob(step, func(j *job) error {
		if j.agent == nil {
			j.agent, j.State, j.Started = &Agent{id: uuid.New().String()}, Running, time.Now()
		}
		claims = j.buildClaims(audience, time.Hour)
		return nil
	}); err != nil {
		return "", err
	}
	maps.Copy(claims, changed)
	signed, err := b.server.signToken(claims)
	if err != nil {
		return "", err
	}
	return signed.(tokenResponse).Token, nil
}

// FinishJobWithoutAgent passes a job that [Build.StartJobWithoutAgent] started.
func (b *Build) FinishJobWithoutAgent(step string) error {
	return b.withJob(step, func(j *job) error { j.finish(0); return nil })
}

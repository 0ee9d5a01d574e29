package buildkite

import (
	"cmp"
	"encoding/json"
	"slices"
	"uuid"
)

// A step is a definition that has been added to a build.
type step struct {
	*definition
	id       string
	sequence int // the order of creation
	// scheduledAt is the logical time by which queues are sorted. An uploaded step inherits its uploader's.
	scheduledAt int
	build       *Build
	upload      *pipeline
	uploader    *step   // nil for the pipeline's own steps
	parent      *step   // its group, or the build's root
	members     []*step // of a group, in order
	uploads     []*step // the steps that it added, not counting the members of groups
	jobs        []*job  // one for each attempt
	retries     map[int]int
}

func (st *step) latestJob() *job { return st.jobs[len(st.jobs)-1] }

// walkSteps visits the steps in a group, in the order that the build shows them.
func (st *step) walkSteps(visit func(*step)) {
	for _, member := range st.members {
		visit(member)
		member.walkSteps(visit)
	}
}

// An Upload is one pipeline that a job added to its build.
type Upload struct {
	Job  string // its id
	JSON string // as the agent sent it
	id   string
}

type uploadRequest struct {
	ID       string          `json:"uuid"`
	Pipeline json.RawMessage `json:"pipeline"`
	Replace  bool            `json:"replace"`
}

func (s *Server) uploadPipeline(c *apiCall, request uploadRequest) (any, error) {
	b := c.job.build()
	switch {
	case slices.ContainsFunc(b.uploads, func(u Upload) bool { return u.id == request.ID }):
		return nil, nil // the agent is retrying a request that took effect
	case request.Replace:
		return nil, newUnprocessableError("The fake does not implement --replace")
	case b.canceled:
		return nil, newUnprocessableError("The build has been canceled")
	case len(b.uploads) >= s.config.Quotas.UploadsPerBuild:
		return nil, newUnprocessableError("The build has exceeded the limit of %d pipeline uploads", s.config.Quotas.UploadsPerBuild)
	}
	if err := b.addPipeline(request.Pipeline, c.job.step); err != nil {
		return nil, err
	}
	b.uploads = append(b.uploads, Upload{c.job.ID, string(request.Pipeline), request.ID})
	return nil, nil
}

// addPipeline adds all of a pipeline's steps, or none.
func (b *Build) addPipeline(document []byte, uploader *step) error {
	p := new(pipeline)
	if err := decodeStrictly(document, p); err != nil {
		return newUnprocessableError("Invalid pipeline: %v", err)
	}
	if err := b.validatePipeline(p); err != nil {
		return err
	}
	if uploader == nil {
		b.root.members = b.newSteps(p.Steps, p, nil, b.root)
		return nil
	}
	// Steps go right after their uploader; groups, which cannot nest, after its group.
	home, definitions := uploader.parent, p.Steps
	if home != b.root && len(definitions) > 0 && definitions[0].kind == group && definitions[0].Label == home.Label {
		definitions = slices.Concat(definitions[0].Steps, definitions[1:])
	}
	last := map[*step]*step{b.root: home}
	last[home] = uploader
	for _, d := range definitions {
		if d.kind == group {
			home = b.root
		}
		st := b.newSteps([]*definition{d}, p, uploader, home)[0]
		home.members = slices.Insert(home.members, slices.Index(home.members, last[home])+1, st)
		last[home], uploader.uploads = st, append(uploader.uploads, st)
	}
	return nil
}

// validatePipeline checks a pipeline against the quotas and the build's existing keys.
func (b *Build) validatePipeline(p *pipeline) error {
	if slices.Contains(p.Steps, nil) {
		return newUnprocessableError("Invalid pipeline: a step is empty")
	}
	jobs, keys, quotas := 0, map[string]bool{}, b.server.config.Quotas
	for _, top := range p.Steps {
		for _, d := range append([]*definition{top}, top.Steps...) {
			if d.Key != "" && (keys[d.Key] || b.steps[d.Key] != nil) {
				return newUnprocessableError("The key %q has already been used by another step in this build", d.Key)
			}
			if keys[d.Key] = true; d.kind != group {
				jobs++
			}
		}
	}
	switch {
	case jobs > quotas.JobsPerUpload:
		return newUnprocessableError("The number of jobs in this upload exceeds your organization limit of %d", quotas.JobsPerUpload)
	case len(b.jobs)+jobs > quotas.JobsPerBuild:
		return newUnprocessableError("The number of jobs in this build exceeds your organization limit of %d", quotas.JobsPerBuild)
	}
	return nil
}

func (b *Build) newSteps(definitions []*definition, p *pipeline, uploader, parent *step) (steps []*step) {
	for _, d := range definitions {
		b.server.stepCount++
		st := &step{definition: d, id: uuid.New().String(), sequence: b.server.stepCount, scheduledAt: b.server.stepCount, build: b, upload: p, uploader: uploader, parent: parent, retries: map[int]int{}}
		if uploader != nil {
			st.scheduledAt = uploader.scheduledAt
		}
		b.steps[st.id], b.steps[cmp.Or(d.Key, st.id)] = st, st
		if d.kind == group {
			st.members = b.newSteps(d.Steps, p, uploader, st)
		} else {
			st.newJob()
		}
		steps = append(steps, st)
	}
	return steps
}

// requiredTags returns the tags that an agent needs to run the step.
func (st *step) requiredTags() tags {
	required := tags{"queue": "default"}
	if st.Agents == nil {
		addAll(required, st.upload.Agents)
	}
	addAll(required, st.Agents)
	return required
}

package buildkite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"uuid"

	"go.yaml.in/yaml/v4"
)

// BuildOptions describe a build and the settings of its pipeline.
type BuildOptions struct {
	// Steps is the pipeline's YAML or JSON, which is not interpolated.
	// Command is short for one step, with the key "importer", that runs it.
	Steps, Command string

	// Dir is the local Git repository. Without one, no job checks anything out.
	Dir string
	// Repository is the address that jobs see, which their Git configuration maps to Dir.
	Repository string // https://github.com/acme/widgets.git
	Pipeline   string // widgets

	Commit                string // Dir's HEAD
	Branch, DefaultBranch string // main
	Tag, Message          string
	PullRequest           int
	BaseBranch            string // of the pull request: the default branch
	MergeQueue            bool
	Source                string // "webhook" if there is one, else "api"

	Webhook        string // the body that started the build
	Event          string // its GitHub event name
	WebhookExpired bool

	Env map[string]string // for every job; it overrides any other value
	Services

	// AllowFailureStopsAtUploads selects the stricter interpretation of a rule that is not
	// documented: allow_failure then does not cover the steps that a dependency uploads.
	AllowFailureStopsAtUploads bool

	Faults []Fault
	// Tamper is called for each stored artifact, and may modify it or return
	// false to discard it. It must not call the server.
	Tamper func(*Artifact) (keep bool)
}

// A Build is one build.
type Build struct {
	ID     string
	Number int

	server *Server
	opts   BuildOptions
	root   *step
	steps  map[string]*step // by id and by key
	jobs   []*job           // oldest first

	ancestry    Ancestry
	isFinished  bool // every job is done
	canceled    bool
	unblocker   *User
	uploads     []Upload
	metaData    map[string]string
	annotations []Annotation
	artifacts   []*artifact
	faults      []*Fault
}

// NewBuild creates a build, whose jobs start as soon as agents are free.
func (s *Server) NewBuild(opts BuildOptions) (*Build, error) {
	document, err := opts.applyDefaults()
	if err != nil {
		return nil, err
	}
	b := &Build{
		ID: uuid.New().String(), Number: 1, server: s, opts: opts, root: &step{definition: &definition{}},
		steps: map[string]*step{}, metaData: map[string]string{},
	}
	for _, f := range opts.Faults {
		b.faults = append(b.faults, &f)
	}
	return b, s.mutateState(func() error {
		if err := b.addPipeline(document, nil); err != nil {
			return err
		}
		b.Number += len(s.listPipelineBuilds(opts.Pipeline))
		s.builds = append(s.builds, b)
		return nil
	})
}

// applyDefaults fills in the defaults, and returns the pipeline as JSON.
func (o *BuildOptions) applyDefaults() (_ []byte, err error) {
	o.Repository, o.Pipeline = cmp.Or(o.Repository, "https://github.com/acme/widgets.git"), cmp.Or(o.Pipeline, "widgets")
	o.DefaultBranch = cmp.Or(o.DefaultBranch, "main")
	o.Branch, o.BaseBranch = cmp.Or(o.Tag, o.Branch, o.DefaultBranch), cmp.Or(o.BaseBranch, o.DefaultBranch)
	if o.Webhook != "" || o.WebhookExpired {
		o.Source = cmp.Or(o.Source, "webhook")
	}
	o.Source = cmp.Or(o.Source, "api")
	if o.Dir != "" {
		if o.Dir, err = filepath.Abs(o.Dir); err == nil && o.Commit == "" {
			o.Commit, err = o.runGit("rev-parse", "HEAD")
		}
		if err != nil {
			return nil, err
		}
	}
	o.Commit = cmp.Or(o.Commit, "HEAD")
	if o.Steps == "" {
		return json.Marshal(map[string][]map[string]string{"steps": {{"key": "importer", "label": "importer", "command": o.Command}}})
	}
	var document any
	if err := yaml.Unmarshal([]byte(o.Steps), &document); err != nil {
		return nil, err
	}
	return json.Marshal(document)
}

func (o *BuildOptions) runGit(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", o.Dir}, args...)...).Output()
	if err != nil {
		return "", fmt.Errorf("git %s in %s: %w", args[0], o.Dir, err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (s *Server) listPipelineBuilds(pipeline string) []*Build {
	return slices.DeleteFunc(slices.Clone(s.builds), func(b *Build) bool { return b.opts.Pipeline != pipeline })
}

func (s *Server) findBuild(id string) (*Build, error) {
	for _, b := range s.builds {
		if b.ID == id {
			return b, nil
		}
	}
	return nil, newNotFoundError("No build found")
}

func (b *Build) webURL() string {
	return fmt.Sprintf("%s/%s/%s/builds/%d", b.server.URL, Organization, b.opts.Pipeline, b.Number)
}

// buildEnvironment returns the variables that all the build's jobs share.
func (b *Build) buildEnvironment() map[string]string {
	o := b.opts
	env := map[string]string{
		"CI": "true", "BUILDKITE": "true",
		"BUILDKITE_ORGANIZATION_SLUG": Organization, "BUILDKITE_ORGANIZATION_ID": computeStableID("organization", Organization),
		"BUILDKITE_PIPELINE_SLUG": o.Pipeline, "BUILDKITE_PIPELINE_NAME": o.Pipeline, "BUILDKITE_PIPELINE_ID": computeStableID("pipeline", o.Pipeline),
		"BUILDKITE_PIPELINE_PROVIDER": "github", "BUILDKITE_PIPELINE_DEFAULT_BRANCH": o.DefaultBranch,
		"BUILDKITE_BUILD_ID": b.ID, "BUILDKITE_BUILD_NUMBER": strconv.Itoa(b.Number), "BUILDKITE_BUILD_URL": b.webURL(),
		"BUILDKITE_BUILD_AUTHOR": "", "BUILDKITE_BUILD_CREATOR": "", "BUILDKITE_SOURCE": o.Source, "BUILDKITE_MESSAGE": o.Message,
		"BUILDKITE_REPO": o.Repository, "BUILDKITE_COMMIT": o.Commit, "BUILDKITE_BRANCH": o.Branch, "BUILDKITE_TAG": o.Tag,
		"BUILDKITE_PULL_REQUEST": "false", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "", "BUILDKITE_PULL_REQUEST_REPO": "",
	}
	if o.Dir == "" {
		env["BUILDKITE_SKIP_CHECKOUT"] = "true"
	} else {
		env["GIT_CONFIG_COUNT"], env["GIT_CONFIG_KEY_0"], env["GIT_CONFIG_VALUE_0"] = "1", "url."+o.Dir+".insteadOf", o.Repository
	}
	if o.PullRequest != 0 {
		env["BUILDKITE_PULL_REQUEST"] = strconv.Itoa(o.PullRequest)
		env["BUILDKITE_PULL_REQUEST_BASE_BRANCH"], env["BUILDKITE_PULL_REQUEST_REPO"] = o.BaseBranch, o.Repository
	}
	if o.MergeQueue {
		env["BUILDKITE_MERGE_QUEUE_BASE_BRANCH"] = o.BaseBranch
	}
	var webhook struct {
		Action     string `json:"action"`
		MergeGroup struct {
			Base string `json:"base_sha"`
		} `json:"merge_group"`
	}
	_ = json.Unmarshal([]byte(o.Webhook), &webhook) // a test may use a body that is not JSON
	for name, value := range map[string]string{
		"BUILDKITE_GITHUB_EVENT": o.Event, "BUILDKITE_GITHUB_ACTION": webhook.Action, "BUILDKITE_MERGE_QUEUE_BASE_COMMIT": webhook.MergeGroup.Base,
	} {
		if value != "" {
			env[name] = value
		}
	}
	return env
}

func (b *Build) computeState() State {
	left := b.listUnfinishedJobs()
	busy := slices.ContainsFunc(left, func(j *job) bool { return j.State != Waiting && j.State != Blocked })
	switch failing := b.isFailing(); {
	case b.canceled && busy:
		return Canceling
	case b.canceled:
		return Canceled
	case failing && busy:
		return Failing
	case failing:
		return Failed
	case busy:
		return Running
	case len(left) > 0:
		return Blocked
	}
	return Passed
}

func (b *Build) cancel() error {
	if state := b.computeState(); state.IsDone() {
		return newUnprocessableError("The build is %s and cannot be canceled", state)
	}
	b.canceled = true
	for _, j := range b.jobs {
		j.cancel()
	}
	return nil
}

// Package workflow parses workflow files and action metadata into typed values with positions.
//
// [Parse] and [ParseAction] report every error that is visible in one file, and [Walk] visits the
// result. A field that may contain expressions is a [Template], already parsed and checked; the
// caller that has the contexts evaluates it. The package reads no other file: the lock stage resolves `uses`.
//
// To add a key, add a row to the table in syntax.go, a field to the model, and the field to its Templates method.
package workflow

import (
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
)

// A String is a literal string with its position.
type String struct {
	Pos  diag.Pos `json:"at"`
	Text string   `json:"text"`
}

// A Workflow is one workflow file.
type Workflow struct {
	Name        string       `json:"name,omitempty"`
	RunName     *Template    `json:"run_name,omitempty"`
	On          []*Trigger   `json:"on"`
	Permissions *Permissions `json:"permissions,omitempty"`
	Env         *Template    `json:"env,omitempty"`
	RunDefaults *Template    `json:"run_defaults,omitempty"` // defaults.run
	Concurrency *Template    `json:"concurrency,omitempty"`
	CacheMode   string       `json:"cache_mode,omitempty"`
	Jobs        []*Job       `json:"jobs"`
}

// FindTrigger returns the entry of `on` for an event, or nil.
func (w *Workflow) FindTrigger(event string) *Trigger {
	for _, t := range w.On {
		if t.Event == event {
			return t
		}
	}
	return nil
}

// A Trigger is one event of `on`, with its filters and declarations.
type Trigger struct {
	Pos   diag.Pos `json:"at"`
	Event string   `json:"event"`

	Types          []String `json:"types,omitzero"`
	Branches       []String `json:"branches,omitzero"`
	BranchesIgnore []String `json:"branches_ignore,omitzero"`
	Tags           []String `json:"tags,omitzero"`
	TagsIgnore     []String `json:"tags_ignore,omitzero"`
	Paths          []String `json:"paths,omitzero"`
	PathsIgnore    []String `json:"paths_ignore,omitzero"`
	Workflows      []String `json:"workflows,omitzero"` // workflow_run
	Names          []String `json:"names,omitzero"`     // image_version
	Versions       []String `json:"versions,omitzero"`  // image_version

	Schedules []Schedule `json:"schedules,omitempty"`
	Inputs    []*Input   `json:"inputs,omitempty"`  // workflow_dispatch and workflow_call
	Secrets   []*Input   `json:"secrets,omitempty"` // workflow_call
	Outputs   []Binding  `json:"outputs,omitempty"` // workflow_call
}

// A Schedule is one entry of `on.schedule`.
type Schedule struct {
	Cron     String `json:"cron"`
	Timezone string `json:"timezone,omitempty"`
}

// An Input is a declared input of a workflow or an action, or a declared secret.
type Input struct {
	Pos         diag.Pos  `json:"at"`
	Name        string    `json:"name"`
	Type        string    `json:"type,omitempty"` // string, boolean, number, choice or environment; empty is string
	Description string    `json:"description,omitempty"`
	Required    bool      `json:"required,omitempty"`
	Default     *Template `json:"default,omitempty"`
	Options     []string  `json:"options,omitempty"`
	Deprecation string    `json:"deprecation,omitempty"`
}

// FindInput returns the input of that name in any letter case, or nil.
func FindInput(inputs []*Input, name string) *Input {
	for _, input := range inputs {
		if strings.EqualFold(input.Name, name) {
			return input
		}
	}
	return nil
}

// A Binding gives a fixed name a value.
type Binding struct {
	Pos   diag.Pos  `json:"at"`
	Name  string    `json:"name"`
	Value *Template `json:"value,omitempty"`
}

// Permissions is a `permissions` key.
type Permissions struct {
	Pos    diag.Pos          `json:"at"`
	All    string            `json:"all,omitempty"`    // "read" for read-all, "write" for write-all
	Scopes map[string]string `json:"scopes,omitempty"` // as written, such as "pull-requests": "write"
}

// A Job runs steps or, if Call is set, calls a reusable workflow.
type Job struct {
	Pos         diag.Pos     `json:"at"`
	ID          string       `json:"id"`
	Name        *Template    `json:"name,omitempty"`
	Needs       []String     `json:"needs,omitempty"` // each once, spelled as the needed job's ID is
	If          *Template    `json:"if,omitempty"`
	Strategy    *Template    `json:"strategy,omitempty"`
	Permissions *Permissions `json:"permissions,omitempty"`
	Concurrency *Template    `json:"concurrency,omitempty"`
	CacheMode   string       `json:"cache_mode,omitempty"`

	Call *Call `json:"call,omitempty"`

	RunsOn               *Template    `json:"runs_on,omitempty"`
	Environment          *Environment `json:"environment,omitempty"`
	Container            *Template    `json:"container,omitempty"`
	Services             *Template    `json:"services,omitempty"`
	Snapshot             *Template    `json:"snapshot,omitempty"`
	Env                  *Template    `json:"env,omitempty"`
	RunDefaults          *Template    `json:"run_defaults,omitempty"` // defaults.run
	TimeoutMinutes       *Template    `json:"timeout_minutes,omitempty"`
	CancelTimeoutMinutes *Template    `json:"cancel_timeout_minutes,omitempty"`
	ContinueOnError      *Template    `json:"continue_on_error,omitempty"`
	Outputs              []Binding    `json:"outputs,omitempty"`
	Steps                []*Step      `json:"steps,omitempty"`

	// End is the position of whatever follows the job: the next key, or the end of the file.
	End diag.Pos `json:"end,omitzero"`
}

// An Environment is a job's deployment environment. Its parts are evaluated at different times.
type Environment struct {
	Name       *Template `json:"name"` // an expression here may give the whole mapping
	URL        *Template `json:"url,omitempty"`
	Deployment *Template `json:"deployment,omitempty"`
}

// A Call is the part of a job that calls a reusable workflow.
type Call struct {
	Uses           Uses      `json:"uses"`
	With           []Binding `json:"with,omitempty"`
	Secrets        []Binding `json:"secrets,omitempty"`
	InheritSecrets bool      `json:"inherit_secrets,omitempty"`
}

// A Step has exactly one of Run, Uses, Wait, WaitAll and Cancel. A `parallel`
// block is read as background steps followed by a wait for them.
type Step struct {
	Pos diag.Pos `json:"at"`
	// ID is never empty: a step without one gets GitHub's, which starts with "__".
	ID              string    `json:"id"`
	Name            *Template `json:"name,omitempty"`
	If              *Template `json:"if,omitempty"`
	Env             *Template `json:"env,omitempty"`
	ContinueOnError *Template `json:"continue_on_error,omitempty"`
	TimeoutMinutes  *Template `json:"timeout_minutes,omitempty"`
	Background      bool      `json:"background,omitempty"`

	Run              *Template `json:"run,omitempty"`
	Shell            *Template `json:"shell,omitempty"`
	WorkingDirectory *Template `json:"working_directory,omitempty"`

	Uses *Uses     `json:"uses,omitempty"`
	With *Template `json:"with,omitempty"`

	Wait    []String `json:"wait,omitempty"` // spelled as the step's ID is, like Cancel
	WaitAll bool     `json:"wait_all,omitempty"`
	Cancel  *String  `json:"cancel,omitempty"`

	// End is the position of whatever follows the step. It is absent for a step that comes from a YAML alias.
	End diag.Pos `json:"end,omitzero"`
}

// UsesKind says where a `uses` points.
type UsesKind string

// The forms of `uses`.
const (
	UsesLocal  UsesKind = "local"  // ./PATH
	UsesSelf   UsesKind = "self"   // $/PATH: in the commit that holds the file being read
	UsesRemote UsesKind = "remote" // OWNER/NAME[/PATH]@REF
	UsesDocker UsesKind = "docker" // docker://IMAGE
)

// Uses is a reference to an action or a reusable workflow.
type Uses struct {
	Pos        diag.Pos `json:"at"`
	Text       string   `json:"text"` // as written
	Kind       UsesKind `json:"form"`
	Repository string   `json:"repository,omitempty"` // OWNER/NAME
	Path       string   `json:"path,omitempty"`       // cleaned, with slashes; empty for the root
	Ref        string   `json:"ref,omitempty"`
	Image      string   `json:"image,omitempty"`
}

// An Action is an action's metadata file.
type Action struct {
	Name    string    `json:"name,omitempty"`
	Inputs  []*Input  `json:"inputs,omitempty"`
	Outputs []Binding `json:"outputs,omitempty"` // only a composite's have values

	// Using is composite, docker, node12, node16, node20 or node24.
	Using String `json:"using"`
	// Pre, Main and Post are a JavaScript action's scripts, or a Docker action's entrypoints.
	Pre    string    `json:"pre,omitempty"`
	Main   string    `json:"main,omitempty"`
	Post   string    `json:"post,omitempty"`
	PreIf  *Template `json:"pre_if,omitempty"` // nil is always()
	PostIf *Template `json:"post_if,omitempty"`

	Image string    `json:"image,omitempty"`
	Args  *Template `json:"args,omitempty"`
	Env   *Template `json:"env,omitempty"`

	Steps []*Step `json:"steps,omitempty"`
}

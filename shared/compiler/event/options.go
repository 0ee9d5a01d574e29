package event

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	gitsnapshot "github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// Options specify the event. The zero value is a push of the checkout.
type Options struct {
	Name string // --event; with Inputs it defaults to workflow_dispatch
	Path string // --event-path: a snapshot, or a raw webhook body if Name is set
	Base string // --base: the revision that path filters compare with

	// These apply to an event that is synthesized from the checkout.
	Ref      string // --ref: the branch or tag to treat the checkout as
	Activity string // --activity: the activity type, such as labeled
	Schedule string // --schedule: the cron expression of an entry of on.schedule

	// Snapshots, if not nil, makes the working tree's snapshot the commit of a simulated event.
	Snapshots *gitsnapshot.Store
	// Checkouts, if not nil, saves Git processes when one repository is evaluated under many events.
	Checkouts *CheckoutCache

	// Build is the Buildkite build that this process is in, or nil.
	Build *buildenv.Build
	// Webhook returns the body of the webhook that created Build, or "". It may be called
	// more than once. If it is nil, the stage uses no network.
	Webhook func() (string, error)
	// Merge selects a pull request's merge commit, which the caller has checked out.
	Merge bool
	// Logf, if not nil, receives messages for the user.
	Logf func(format string, args ...any)

	Inputs    map[string]string
	Variables map[string]string

	// Any leaves the event unknown: every workflow is triggered, and its inputs are unknown.
	Any bool
	// Lenient ignores the filters of a workflow that declares the event, and
	// leaves missing required inputs unknown.
	Lenient bool
	// SkipSelection lets a dispatch or schedule match every workflow that declares it.
	SkipSelection bool
}

// A UsageError reports invalid [Options].
type UsageError struct{ Message string }

func (e *UsageError) Error() string { return e.Message }

func newUsageError(format string, args ...any) error {
	return &UsageError{fmt.Sprintf(format, args...)}
}

func (o Options) validate() error {
	if o.Name != "" && !slices.Contains(workflow.ListEvents(), o.Name) {
		return newUsageError("%q is not an event%s", o.Name, diag.FormatSuggestion(o.Name, workflow.ListEvents()))
	}
	if o.Path != "" && (o.Ref != "" || o.Activity != "" || o.Schedule != "") {
		return newUsageError("--ref, --activity and --schedule cannot change the event in --event-path: edit the file instead")
	}
	if o.Schedule != "" && o.Name != "" && o.Name != "schedule" {
		return newUsageError("--schedule is for the schedule event, not for %s", o.Name)
	}
	seen := map[string]string{}
	for _, name := range listSortedKeys(o.Inputs) {
		if other, ok := seen[strings.ToUpper(name)]; ok {
			return newUsageError("%q and %q are the same input: names ignore case", other, name)
		}
		seen[strings.ToUpper(name)] = name
	}
	return nil
}

// resolveEventName returns the name of the event. file may be nil.
func (o Options) resolveEventName(file *eventFile) string {
	switch {
	case o.Name != "":
		return o.Name
	case file != nil:
		return file.snapshot.Event
	case o.Schedule != "":
		return "schedule"
	case o.Build != nil:
		return o.Build.ResolveEventName(len(o.Inputs) > 0)
	case len(o.Inputs) > 0:
		return "workflow_dispatch"
	}
	return "push"
}

package event

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A selection restricts an event that GitHub sends to particular workflows and
// not to every workflow that declares it (rule explicit-selection). The zero
// value restricts nothing.
type selection struct {
	workflow  *stream.Workflow // the one workflow that a dispatch or call starts
	cron      string           // the entry of on.schedule that is due
	exclusion string           // if not empty, why no workflow but the selected one starts
	ambiguity string           // if not empty, the error that lists the choices
}

// A selector is a workflow path or cron expression, and where it came from.
type selector struct{ value, source string }

const payloadSource = "the event's payload"

// selectWorkflows returns the selection for the event of the whole stream.
func selectWorkflows(s *stream.Stream, opts Options, file *eventFile) (selection, error) {
	if opts.SkipSelection {
		return selection{}, nil
	}
	switch name := opts.resolveEventName(file); name {
	case "workflow_dispatch", "workflow_call":
		chosen, err := findWorkflowSelector(name, opts, file)
		if err != nil {
			return selection{}, err
		}
		return selectOneWorkflow(s, name, chosen, opts.Build)
	case "schedule":
		return selectCron(s, findCronSelector(opts, file), opts.Build)
	}
	return selection{}, nil
}

func findWorkflowSelector(name string, opts Options, file *eventFile) (selector, error) {
	build := cmp.Or(opts.Build, &buildenv.Build{})
	switch {
	case build.Workflow != "":
		return selector{build.Workflow, buildenv.WorkflowVariable}, nil
	case build.Selected.Path != "":
		return selector{build.Selected.Path, "the pipeline trigger"}, nil
	case file != nil:
		return selector{file.readPayloadField("workflow"), payloadSource}, nil
	case build.Event != name || opts.Webhook == nil:
		return selector{}, nil
	}
	body, err := opts.Webhook()
	return selector{getString((&stream.Event{Payload: body}).ParsePayload(), "workflow"), payloadSource}, err
}

func findCronSelector(opts Options, file *eventFile) selector {
	switch {
	case opts.Schedule != "":
		return selector{opts.Schedule, "--schedule"}
	case file != nil && file.readPayloadField("schedule") != "":
		return selector{file.readPayloadField("schedule"), payloadSource}
	case opts.Build != nil:
		return selector{opts.Build.Schedule, buildenv.ScheduleVariable}
	}
	return selector{}
}

func selectOneWorkflow(s *stream.Stream, name string, chosen selector, build *buildenv.Build) (selection, error) {
	isMatch := func(w *stream.Workflow) bool {
		wholePath := path.Clean(chosen.value)
		return w.Definition.FindTrigger(name) != nil && (chosen.value == "" || wholePath == w.Path || wholePath == path.Base(w.Path))
	}
	var matches []*stream.Workflow
	var choices []string
	for _, w := range s.Workflows {
		if isMatch(w) {
			matches = append(matches, w)
		}
		if w.Definition.FindTrigger(name) != nil {
			choices = append(choices, w.Name())
		}
	}
	exclusion := fmt.Sprintf("%s selects the workflow %.200q", chosen.source, chosen.value)
	if chosen.value != "" && len(matches) == 0 {
		if build != nil && hasWorkflowInCheckout(s, isMatch) {
			return selection{exclusion: exclusion}, nil
		}
		return selection{}, newUsageError("%s, which is not among those that declare on.%s: %s", exclusion, name, formatChoices(choices))
	}
	if len(matches) == 0 {
		return selection{}, nil
	}
	unparsed := listUnparsedFiles(s, name)
	if len(matches) == 1 && (chosen.value != "" || len(unparsed) == 0) {
		return selection{workflow: matches[0], exclusion: exclusion}, nil
	}
	instruction := "pass its path to gha or gha-parse"
	if build != nil {
		instruction = fmt.Sprintf("set %s=%s, or another path, in the build's environment", buildenv.WorkflowVariable, matches[0].Path)
	}
	return selection{
		exclusion: "no workflow was selected for " + name,
		ambiguity: fmt.Sprintf("%s starts one workflow, and none is selected among %s; to select one, %s",
			name, formatChoices(append(choices, unparsed...)), instruction),
	}, nil
}

func selectCron(s *stream.Stream, chosen selector, build *buildenv.Build) (selection, error) {
	var crons []string
	for _, w := range s.Workflows {
		crons = append(crons, listCrons(w.Definition.FindTrigger("schedule"))...)
	}
	slices.Sort(crons)
	crons = slices.Compact(crons)
	choices := make([]string, len(crons))
	for i, cron := range crons {
		choices[i] = fmt.Sprintf("%q", cron)
	}
	if chosen.value != "" {
		isMatch := func(w *stream.Workflow) bool {
			return slices.Contains(listCrons(w.Definition.FindTrigger("schedule")), chosen.value)
		}
		if chosen.source == payloadSource || slices.Contains(crons, chosen.value) || build != nil && hasWorkflowInCheckout(s, isMatch) {
			return selection{cron: chosen.value}, nil
		}
		return selection{}, newUsageError("%s is %.80q, which is not among the entries of on.schedule: %s", chosen.source, chosen.value, formatChoices(choices))
	}
	unparsed := listUnparsedFiles(s, "schedule")
	if len(crons) == 0 || len(crons) == 1 && len(unparsed) == 0 {
		return selection{cron: cmp.Or(crons...)}, nil
	}
	instruction := fmt.Sprintf("pass --schedule %q, or another entry", crons[0])
	if build != nil {
		instruction = fmt.Sprintf("set %s=%q, or another entry, in the environment of each Buildkite schedule", buildenv.ScheduleVariable, crons[0])
	}
	return selection{
		exclusion: "no entry of on.schedule was selected",
		ambiguity: fmt.Sprintf("schedule starts the workflows of one cron expression, and none is selected among %s; to select one, %s",
			formatChoices(append(choices, unparsed...)), instruction),
	}, nil
}

// explainExclusion returns why the selection excludes w, or "".
func (s selection) explainExclusion(w *stream.Workflow, eventName string) string {
	trigger := w.Definition.FindTrigger(eventName)
	switch {
	case trigger == nil || w == s.workflow:
		return ""
	case s.cron != "" && !slices.Contains(listCrons(trigger), s.cron):
		return fmt.Sprintf("on.schedule does not have %.80q", s.cron)
	}
	return s.exclusion
}

// listCrons returns the cron expressions of a trigger, which may be nil.
func listCrons(trigger *workflow.Trigger) (crons []string) {
	if trigger != nil {
		for _, schedule := range trigger.Schedules {
			crons = append(crons, schedule.Cron.Text)
		}
	}
	return crons
}

// listUnparsedFiles describes the files that failed to parse and may declare an event.
// Any of them may be the workflow that the user intends, so no other starts by default.
func listUnparsedFiles(s *stream.Stream, eventName string) (files []string) {
	failed := s.FindFailedWorkflows()
	for _, w := range s.Workflows {
		delete(failed, w.Name())
	}
	for _, name := range listSortedKeys(failed) {
		content, err := parse.ReadWorkflowFile(s.ResolveRoot(path.Dir(name)), path.Base(name))
		if err != nil || strings.Contains(content, eventName) {
			files = append(files, name+" (invalid)")
		}
	}
	return files
}

// hasWorkflowInCheckout reports whether a workflow file of the checkout matches, whether or not it is in s.
// Each importer of a build may be given other files, so a selector is a mistake only if no file matches it.
func hasWorkflowInCheckout(s *stream.Stream, isMatch func(*stream.Workflow) bool) bool {
	all := stream.New(s.Begin.Dir)
	all.SkipDigests = true
	parse.Run(all, parse.FindTargets(s.Begin.Dir, nil))
	return slices.ContainsFunc(all.Workflows, isMatch)
}

func formatChoices(choices []string) string {
	return cmp.Or(strings.Join(choices, ", "), "there are none")
}

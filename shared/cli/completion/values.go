package completion

import (
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// completeValue completes a flag's value or an argument. A flag's name has the same meaning in every tool.
func (l *commandLine) completeValue(target *kong.Value, prefix string) string {
	kind := target.Name
	if target.Flag != nil {
		kind = strings.ToLower(target.Flag.PlaceHolder)
	}
	var names []string
	switch {
	case target.Enum != "":
		names = target.EnumSlice()
	case kind == "file" || kind == "path" || kind == "program":
		return filesResponse
	case kind == "dir":
		return dirsResponse
	case target.Name == "profile":
		names = []string{config.Local, config.Hosted, config.SelfHosted}
	case target.Name == "event":
		names = workflow.ListEvents()
	case target.Name == "activity":
		names = workflow.ListActivityTypes(l.flags["event"])
	case target.Name == "job":
		names = listJobIDs(l.arguments)
	}
	choices := make([]Choice, len(names))
	for i, name := range names {
		choices[i].Word = name
	}
	return formatChoices(choices, prefix)
}

// listJobIDs returns the job IDs in the valid workflows at paths. An ID has no shell metacharacter or control character.
func listJobIDs(paths []string) (ids []string) {
	dir, err := os.Getwd()
	if err != nil {
		return nil
	}
	for i, argument := range paths { // shells pass ~ unexpanded, and bash also passes quotes
		paths[i] = strings.Trim(argument, `"'`)
		if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(argument, "~/") {
			paths[i] = home + argument[1:]
		}
	}
	s := stream.New(dir)
	s.SkipDigests = true
	parse.Run(s, parse.FindTargets(dir, paths))
	for _, w := range s.Workflows {
		for _, job := range w.Definition.Jobs {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

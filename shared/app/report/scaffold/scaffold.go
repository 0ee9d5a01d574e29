// Package scaffold makes the files that a migration starts with: a configuration,
// pipelines, and the schedules and webhooks to create.
//
// Blocked workflows stay on GitHub, so they get no schedule, webhook or import.
package scaffold

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/app/report"
)

// A File is one starter file. Its path is local, with slashes.
type File struct {
	Path string
	Text []byte
}

// A Schedule is a Buildkite schedule to create. Body is the request to Buildkite's REST API.
type Schedule struct {
	Repository string   `json:"repository"`
	Workflows  []string `json:"workflows"`
	Body       struct {
		Label    string            `json:"label"`
		Cronline string            `json:"cronline"`
		Env      map[string]string `json:"env"`
	} `json:"schedule"`
}

// Webhooks are the event settings of one repository's pipeline.
type Webhooks struct {
	Repository       string          `json:"repository"`
	Pipeline         string          `json:"pipeline"` // the starter file with its steps
	ProviderSettings map[string]bool `json:"provider_settings"`
	TriggerEvents    []string        `json:"trigger_events"`
}

const defaultPipelinePath = "pipeline.yml"

// GenerateFiles returns the starter files for a report.
func GenerateFiles(r *report.Report) ([]File, error) {
	config, err := generateConfig(r)
	if err != nil {
		return nil, err
	}
	files := []File{{"config.toml", config}, {defaultPipelinePath, generatePipeline(nil)}}
	schedules, webhooks, usedNames := []*Schedule{}, []*Webhooks{}, map[string]bool{}
	for _, repository := range r.Repositories {
		migratable := slices.DeleteFunc(slices.Clone(repository.Workflows), func(w *report.Workflow) bool {
			return w.Status == report.Blocked || w.IsReusable() || w.Events == nil
		})
		if len(migratable) == 0 {
			continue
		}
		hooks := collectWebhooks(repository.Name, migratable)
		if repository.Status == report.Blocked {
			hooks.Pipeline = "pipelines/" + reserveUniqueName(makeSlug(repository.Name), usedNames) + ".yml"
			files = append(files, File{hooks.Pipeline, generatePipeline(migratable)})
		}
		schedules = append(schedules, collectSchedules(repository.Name, migratable)...)
		webhooks = append(webhooks, hooks)
	}
	return append(files, File{"schedules.json", encodeIndentedJSON(schedules)}, File{"webhooks.json", encodeIndentedJSON(webhooks)}), nil
}

func encodeIndentedJSON(v any) []byte {
	text, _ := json.MarshalIndent(v, "", "  ") // strings, lists and maps of them always encode
	return append(text, '\n')
}

func collectWebhooks(repository string, workflows []*report.Workflow) *Webhooks {
	hooks := &Webhooks{repository, defaultPipelinePath, map[string]bool{}, []string{}}
	for _, w := range workflows {
		for _, setting := range w.Needs.Settings {
			hooks.ProviderSettings[setting] = true
		}
		for _, setting := range w.Needs.DisabledSettings {
			hooks.ProviderSettings[setting] = false
		}
		hooks.TriggerEvents = append(hooks.TriggerEvents, w.Needs.TriggerEvents...)
	}
	slices.Sort(hooks.TriggerEvents)
	hooks.TriggerEvents = slices.Compact(hooks.TriggerEvents)
	return hooks
}

// collectSchedules returns a schedule for each cron and time zone, because one build runs every workflow that has that cron.
func collectSchedules(repository string, workflows []*report.Workflow) (all []*Schedule) {
	schedulesByCron := map[report.Schedule]*Schedule{}
	for _, w := range workflows {
		for _, entry := range w.Needs.Schedules {
			if schedulesByCron[entry] == nil {
				s := &Schedule{Repository: repository}
				s.Body.Cronline = strings.TrimSpace(entry.Cron + " " + entry.Timezone)
				s.Body.Label = "GitHub Actions: " + s.Body.Cronline
				s.Body.Env = map[string]string{"GHA_SCHEDULE": entry.Cron}
				schedulesByCron[entry] = s
				all = append(all, s)
			}
			schedulesByCron[entry].Workflows = append(schedulesByCron[entry].Workflows, w.File)
		}
	}
	return all
}

// generatePipeline returns the steps that import workflows, or all workflows if it is nil.
func generatePipeline(workflows []*report.Workflow) []byte {
	command, description := "gha upload", "Imports all of a repository's workflows."
	if workflows != nil {
		command, description = command+" --", "Imports the workflows that are not blocked. The others stay on GitHub."
	}
	for _, w := range workflows {
		// Buildkite reads $$ and \$ as one $, and the shell then reads the quotes.
		command += " '" + strings.NewReplacer("'", `'\''`, "$", "$$", `\`, `\''`).Replace(w.File) + "'"
	}
	// Go's escapes in a quoted string are YAML's too.
	return fmt.Appendf(nil, `# %s
steps:
  - key: github-actions
    label: Import workflows
    command: %q
    retry: {automatic: {exit_status: 75, limit: 2}}
`, description, command)
}

// makeSlug returns a name that is valid as a file name and as a Buildkite queue key.
func makeSlug(name string) string {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(parts) == 0 {
		return "unnamed"
	}
	return fmt.Sprintf("%.80s", strings.Join(parts, "-"))
}

func reserveUniqueName(name string, usedNames map[string]bool) string {
	candidate := name
	for i := 2; usedNames[candidate]; i++ {
		candidate = fmt.Sprintf("%s-%d", name, i)
	}
	usedNames[candidate] = true
	return candidate
}

package scaffold

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/gha-project/gha/shared/app/report"
)

// A runnerEntry is an element of [[runners]].
type runnerEntry struct {
	RunsOn   string `toml:"runs-on"`
	Queue    string `toml:"queue,omitempty"`
	Platform string `toml:"platform,omitempty"`

	jobCount, rank int
}

// genericLabels are the labels that many kinds of runner share, the most specific first.
var genericLabels = [...]string{"windows", "macos", "arm64", "arm", "linux", "x64", "self-hosted"}

// windowsRank puts Windows first: a Windows job's other labels could match the queue of another operating system.
const windowsRank = -2

const configPreamble = `# An initial gha/config.toml for the importing agent. The queue names are placeholders: replace them with yours.
# A job goes to the first entry that matches one of its labels.
profile = %q
`

func generateConfig(r *report.Report) ([]byte, error) {
	entries := map[string]*runnerEntry{}
	for _, repository := range r.Repositories {
		for _, w := range repository.Workflows {
			for _, job := range w.Jobs {
				for _, runner := range job.Runners {
					label := selectSpecificLabel(runner)
					if entries[label] == nil {
						entries[label] = newRunnerEntry(label)
					}
					entries[label].jobCount++
				}
			}
		}
	}
	text := bytes.NewBuffer(fmt.Appendf(nil, configPreamble, r.Profile))
	for _, e := range slices.SortedFunc(maps.Values(entries), func(a, b *runnerEntry) int {
		return cmp.Or(a.rank-b.rank, b.jobCount-a.jobCount, strings.Compare(a.RunsOn, b.RunsOn))
	}) {
		fmt.Fprintf(text, "\n[[runners]] # jobs: %d\n", e.jobCount)
		if err := toml.NewEncoder(text).Encode(e); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), nil
}

// selectSpecificLabel returns the most specific label of a runner, in lower case.
func selectSpecificLabel(runner report.Runner) string {
	getRank := func(label string) int {
		if label == "" {
			return len(genericLabels)
		} else if runner.OS == "windows" && strings.Contains(strings.ToLower(label), runner.OS) {
			return windowsRank
		}
		return slices.Index(genericLabels[:], strings.ToLower(label))
	}
	return strings.ToLower(slices.MinFunc(runner.Labels, func(a, b string) int { return getRank(a) - getRank(b) }))
}

func newRunnerEntry(label string) *runnerEntry {
	// runs-on is a glob pattern, so the label is escaped.
	e := &runnerEntry{RunsOn: strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(label), rank: slices.Index(genericLabels[:], label)}
	hosted := regexp.MustCompile(`^(ubuntu|macos|windows)-(?:latest|slim|[\d.]+)(-arm)?$`).FindStringSubmatch(label)
	if strings.Contains(label, "windows") {
		e.rank = windowsRank
	}
	switch {
	case hosted == nil:
		e.Queue = makeSlug(label)
	case hosted[1] != "ubuntu":
		e.Queue = makeSlug(hosted[1] + hosted[2])
	case hosted[2] != "":
		e.Queue, e.Platform = "linux-arm64", "linux/arm64"
	default:
		e.Queue = "linux"
	}
	return e
}

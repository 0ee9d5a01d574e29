package scheduler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/model/stream"
)

// A Platform is an operating system and a processor architecture.
type Platform struct {
	OS   string // linux, macos or windows
	Arch string // as in GOARCH
}

// explainMismatch returns why the platform cannot run a job that asks for runner, or "" if it can.
func (p Platform) explainMismatch(runner stream.Runner) string {
	if runner.Skipped != "" {
		return "the configuration skips the label " + runner.Skipped
	}
	if runner.OS != "" && runner.OS != p.OS {
		return fmt.Sprintf("the job needs %s, and this is %s", runner.OS, p.OS)
	}
	for _, label := range runner.Labels {
		if architectures := parseArchitectures(label); len(architectures) > 0 && !slices.Contains(architectures, p.Arch) {
			return fmt.Sprintf("the label %s needs %s, and this is %s", label, architectures[0], p.Arch)
		}
	}
	return ""
}

// architecturesByWord maps a word of a runner label to the GOARCH values that it can mean.
var architecturesByWord = map[string][]string{
	"arm":   {"arm64", "arm"}, // 64-bit in ubuntu-24.04-arm, 32-bit as a self-hosted label
	"arm64": {"arm64"}, "aarch64": {"arm64"},
	"x64": {"amd64"}, "amd64": {"amd64"}, "x86_64": {"amd64"}, "intel": {"amd64"},
	"ppc64le": {"ppc64le"}, "s390x": {"s390x"}, "riscv": {"riscv64"}, "riscv64": {"riscv64"},
}

var labelWordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`x86_64|[a-z0-9]+`) })

// parseArchitectures returns the architectures that label names. A label that names
// none, such as ubuntu-latest, runs on any: its author has expressed no requirement.
func parseArchitectures(label string) []string {
	for _, word := range labelWordPattern().FindAllString(strings.ToLower(label), -1) {
		if architectures := architecturesByWord[word]; architectures != nil {
			return architectures
		}
	}
	return nil
}

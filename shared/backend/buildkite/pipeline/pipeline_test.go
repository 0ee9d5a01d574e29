package pipeline

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Cloud trust policies name steps by key, so these must never change.
func TestFormatKey_IsStable(t *testing.T) {
	for expected, actual := range map[string]string{
		"gha:ci:build":          formatKey(".github/workflows/ci.yml", "build"),
		"gha:ci:test:2":         formatKey(".github/workflows/ci.yml", "test", "2"),
		"gha:ci:call:1:unit:0":  formatKey(".github/workflows/ci.yml", "call[1]/unit", "0"),
		"gha:ci:-enter":         formatKey(".github/workflows/ci.yml", "", "-enter"),
		"gha:ci:build::HASH":    formatKey(".github/workflows/ci.yaml", "build"),
		"gha:my_ci:build::HASH": formatKey(".github/workflows/my ci.yml", "build"),
	} {
		if actual = regexp.MustCompile(`::[0-9a-f]{32}$`).ReplaceAllString(actual, "::HASH"); actual != expected {
			t.Errorf("expected %s, got %s", expected, actual)
		}
	}
}

func TestFormatKey_IsValidAndDistinct(t *testing.T) {
	long := strings.Repeat("x", 120)
	valid, seen := regexp.MustCompile(`^[A-Za-z0-9_:-]{1,100}$`), map[string]bool{}
	for _, file := range []string{"ci.yml", "ci.yaml", "c i.yml", "c_i.yml", "c:i.yml", "ç.yml", ".yml", "ci/a.yml", "a.yml", long + "1.yml", long + "2.yml"} {
		for _, root := range []string{"", "other/"} {
			for _, node := range []string{"a", "a/b", "a[0]/b", "a-b", long + "1", long + "2"} {
				for _, suffixes := range [][]string{nil, {"0"}, {"-plan"}} {
					key := formatKey(root+".github/workflows/"+file, node, suffixes...)
					if seen[key] || !valid.MatchString(key) {
						t.Errorf("%s%s, %s, %q: the key %s is a duplicate or invalid", root, file, node, suffixes, key)
					}
					seen[key] = true
				}
			}
		}
	}
}

func TestResolveTarget_ChoosesQueueAndPlatform(t *testing.T) {
	runtime := map[string]stream.Digest{Runtime: stream.ComputeDigest(0)}
	s := Settings{
		Runners: config.Runners{
			{RunsOn: "pool", Queue: "pool"},
			{RunsOn: "*-arm", Queue: "arm"},
			{RunsOn: "*os-*", Queue: "mac"},
			{RunsOn: "windows-*", Queue: "windows"},
		},
		ImporterPlacement: config.Placement{Queue: "home", Platform: "linux/amd64"},
		Programs:          map[string]map[string]stream.Digest{"linux/amd64": runtime, "darwin/arm64": runtime, "windows/amd64": runtime},
	}
	for _, test := range []struct{ labels, os, queue, platform, errorMessage string }{
		{"ubuntu-latest", "linux", "", "linux/amd64", ""},
		{"self-hosted POOL", "", "pool", "linux/amd64", ""},
		{"macos-15", "macos", "mac", "darwin/arm64", ""},
		{"ubuntu-latest gpu", "linux", "home", "linux/amd64", "no queue is configured"},
		{"ubuntu-24.04-arm", "linux", "home", "linux/amd64", "runs on linux/arm64"},
		{"windows-latest", "windows", "windows", "windows/amd64", ""},
		{"windows-11-arm", "windows", "home", "linux/amd64", "put one at windows-arm64/gha-exec.exe"},
		{"macos-15-intel", "macos", "home", "linux/amd64", "runs on darwin/amd64"},
		{"pool macOS X64", "macos", "home", "linux/amd64", "runs on darwin/amd64"},
	} {
		actual := s.ResolveTarget(&stream.Plan{Job: "a", Runner: stream.Runner{RunsOn: workflow.RunsOn{Labels: strings.Fields(test.labels)}, OS: test.os}})
		if actual.Queue != test.queue || actual.Platform != test.platform || !strings.Contains(actual.ErrorMessage, test.errorMessage) || (actual.ErrorMessage == "") != (test.errorMessage == "") {
			t.Errorf("%s: got %+v", test.labels, actual)
		}
	}
}

func TestRenderUploads_KeepsGateInOneUpload(t *testing.T) {
	createSteps := func(count int) (steps []*Step) {
		for range count {
			steps = append(steps, &Step{Kind: RefusalStep, Key: "filler"})
		}
		return steps
	}
	for before, expected := range map[int][]string{0: {"both", "none"}, 498: {"both", "none", "none"}, 499: {"none", "both", "none"}} {
		closer := &Step{Kind: GateStep, Key: "closer"}
		gated := append(append([]*Step{{Kind: GateStep, Key: "opener", Closer: closer}}, createSteps(600)...), closer)
		var actual []string
		for _, upload := range new(Settings).RenderUploads([]*Workflow{{Steps: createSteps(before)}, {Steps: gated}}, Pin{}) {
			text := string(upload.JSON)
			actual = append(actual, []string{"none", "one", "both"}[strings.Count(text, `"opener"`)+strings.Count(text, `"closer"`)])
			if count := strings.Count(text, `"key"`); count > maxStepsPerUpload {
				t.Errorf("an upload has %d steps", count)
			}
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("after %d steps (-expected +actual):\n%s", before, diff)
		}
	}
}

func TestFindPin_ParsesBootstrap(t *testing.T) {
	expected := Pin{"11111111-1111-1111-1111-111111111111", "0123abcd", stream.ComputeDigest(1), stream.ComputeDigest(2), "22222222-2222-2222-2222-222222222222"}
	for _, platform := range []string{"linux/amd64", "windows/amd64"} {
		command := expected.formatBootstrap(platform, stream.ComputeDigest(3)) + formatMarkerComment(platform, []string{"a", "b"})
		if actual, err := FindPin(command); actual != expected {
			t.Errorf("%s: got %v, %v", platform, actual, err)
		}
		if words := strings.Fields(command); !slices.Contains(words, FormatGroupMarker("a")) || !slices.Contains(words, FormatGroupMarker("b")) {
			t.Errorf("%s: a later build would not find the groups of %s", platform, command)
		}
	}
}

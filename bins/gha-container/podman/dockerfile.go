package podman

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/shell"
	"github.com/openshift/imagebuilder/dockerfile/parser"
)

// A dockerfile is a Dockerfile whose images are all pinned to IDs. Otherwise Podman would also resolve a name to a
// file or to an image in the local store.
type dockerfile struct {
	text         string
	baseImageIDs []string          // the ids in FROM
	sources      map[string]string // the ids for --from, by name

	isolated  bool
	pull      func(name, platform string) (id string, err error)
	buildArgs []string // those before the first FROM, as NAME=VALUE
	stages    []string // stage names; empty for an unnamed stage
}

// pinImages pulls the images of a Dockerfile, which it reads with Podman's own parser.
func pinImages(text string, isolated bool, pull func(name, platform string) (string, error)) (*dockerfile, error) {
	text = normalizeStageNames(text)
	parsed, err := parser.Parse(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	d := &dockerfile{sources: map[string]string{}, isolated: isolated, pull: pull}
	for _, prefix := range []string{"BUILD", "TARGET"} {
		d.buildArgs = append(d.buildArgs, prefix+"OS=linux", prefix+"ARCH="+runtime.GOARCH, prefix+"PLATFORM=linux/"+runtime.GOARCH)
	}
	lines := strings.Split(text, "\n")
	for _, node := range parsed.AST.Children {
		if node.Value == "from" {
			clear(lines[node.StartLine-1 : node.EndLine])
			lines[node.StartLine-1], err = d.pinBaseImage(node)
		} else {
			err = d.checkInstruction(node)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", node.StartLine, err)
		}
	}
	d.text = strings.Join(lines, "\n")
	return d, nil
}

// normalizeStageNames spells each stage in a flag as it was declared. Docker ignores letter case there, but Podman
// would look for an image.
func normalizeStageNames(text string) string {
	parsed, err := parser.Parse(strings.NewReader(text))
	if err != nil {
		return text // pinImages reports the error
	}
	var stages []string
	lines := strings.Split(text, "\n")
	for _, node := range parsed.AST.Children {
		if parts := listWords(node); node.Value == "from" && len(parts) == 3 {
			stages = append(stages, parts[2])
		}
		for _, flag := range node.Flags {
			_, rest, _ := strings.Cut(flag, "from=")
			name, _, _ := strings.Cut(rest, ",")
			normalized := strings.Replace(flag, "from="+name, "from="+getDeclaredName(stages, name), 1)
			for i := node.StartLine - 1; i < node.EndLine && normalized != flag; i++ {
				lines[i] = strings.Replace(lines[i], flag, normalized, 1)
			}
		}
	}
	return strings.Join(lines, "\n")
}

// getDeclaredName returns the stage that equals name in any letter case, or else name.
func getDeclaredName(stages []string, name string) string {
	if i := slices.IndexFunc(stages, func(stage string) bool { return strings.EqualFold(stage, name) }); i >= 0 {
		return stages[i]
	}
	return name
}

func listWords(node *parser.Node) (all []string) {
	for next := node.Next; next != nil; next = next.Next {
		all = append(all, next.Value)
	}
	return all
}

func (d *dockerfile) expandWord(word string) (string, error) {
	expanded, _, err := shell.NewLex('\\').ProcessWord(word, shell.EnvsFromSlice(d.buildArgs))
	return expanded, err
}

// isLiteral reports whether text has no variables, quotes or escapes.
func isLiteral(text string) bool { return !strings.ContainsAny(text, `$"'\`) }

// pinBaseImage returns the FROM instruction with its image replaced by an ID.
func (d *dockerfile) pinBaseImage(node *parser.Node) (string, error) {
	parts, stage := listWords(node), ""
	if len(parts) == 3 && strings.EqualFold(parts[1], "as") && isLiteral(parts[2]) {
		stage = parts[2]
	} else if len(parts) != 1 {
		return "", errors.New("FROM needs the form IMAGE [AS NAME]")
	}
	flag, flagErr := d.expandWord(strings.Join(node.Flags, " "))
	base, err := d.expandWord(parts[0])
	if err = cmp.Or(err, flagErr); err != nil {
		return "", err
	}
	platform, ok := strings.CutPrefix(flag, "--platform=")
	if flag != "" && !ok {
		return "", fmt.Errorf("FROM has no flag %s", flag)
	}
	if base = getDeclaredName(d.stages, base); base == "" || base != "scratch" && !slices.Contains(d.stages, base) {
		if base, err = d.pull(base, platform); err != nil {
			return "", err
		}
		d.baseImageIDs = append(d.baseImageIDs, base)
	}
	d.stages = append(d.stages, stage)
	return strings.Join(append([]string{"FROM", base}, parts[1:]...), " "), nil
}

func (d *dockerfile) checkInstruction(node *parser.Node) error {
	switch {
	case node.Value == "arg" && d.stages == nil:
		for _, arg := range listWords(node) {
			if arg, err := d.expandWord(arg); err != nil {
				return err
			} else if strings.Contains(arg, "=") {
				d.buildArgs = append(d.buildArgs, arg)
			}
		}
	case node.Value == "onbuild" && node.Next != nil && len(node.Next.Children) > 0:
		return d.checkInstruction(node.Next.Children[0])
	case node.Value == "add" && d.isolated:
		// The Podman service would fetch a URL from the host's network.
		if sources := listWords(node); slices.ContainsFunc(sources[:max(len(sources)-1, 0)], func(source string) bool {
			return !isLiteral(source) || strings.ContainsAny(source, ":@")
		}) {
			return errors.New("in an isolated job ADD takes only plain paths: download with RUN")
		}
	}
	for _, flag := range node.Flags {
		if err := d.checkFlag(flag); err != nil {
			return err
		}
	}
	return nil
}

func (d *dockerfile) checkFlag(flag string) error {
	name, value, _ := strings.Cut(flag, "=")
	switch {
	case !isLiteral(name) || !isLiteral(value) && slices.Contains([]string{"--from", "--mount", "--network"}, name):
		return fmt.Errorf("%s: variables and quotes are not supported here", flag)
	case name == "--from":
		return d.pinSourceImage(value)
	case d.isolated && (name == "--security" || name == "--device" || name == "--network" && value != "none" && value != "default"):
		return fmt.Errorf("%s is refused in an isolated job", flag)
	case name == "--mount":
		for option := range strings.SplitSeq(value, ",") {
			if from, ok := strings.CutPrefix(option, "from="); ok {
				if err := d.pinSourceImage(from); err != nil {
					return err
				}
			} else if d.isolated && option == "type=cache" {
				return fmt.Errorf("%s is refused in an isolated job, as every job would share it", flag)
			}
		}
	}
	return nil
}

// pinSourceImage pulls the image that --from names, unless it is an earlier stage.
func (d *dockerfile) pinSourceImage(name string) (err error) {
	earlier := d.stages[:max(len(d.stages)-1, 0)]
	if index, err := strconv.ParseUint(name, 10, 31); err == nil && int(index) < len(earlier) {
		return nil
	}
	if !slices.Contains(earlier, name) && d.sources[name] == "" {
		d.sources[name], err = d.pull(name, "")
	}
	return err
}

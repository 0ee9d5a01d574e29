package containerspec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// An ImageReference is an image that a Dockerfile names.
type ImageReference struct {
	Image string
	Line  int // the first line of the instruction, from 1
}

// unknownValue is the value of a build argument that depends on an unknown architecture.
const unknownValue = "\x00"

// maxExpandedSize bounds an expanded word, since each ARG can double the previous one.
const maxExpandedSize = 64 << 10

// ListDockerfileImages returns the images that building a Dockerfile pulls: those of FROM, with build
// arguments expanded, of COPY --from and of RUN --mount=from. If architecture (a GOARCH value) is
// empty, images whose names depend on it are omitted.
//
// This is not a full parser. The builder is restricted to the returned images, so a Dockerfile that
// the two read differently fails to build.
func ListDockerfileImages(text, architecture string) ([]ImageReference, error) {
	architecture = cmp.Or(architecture, unknownValue)
	collector := imageCollector{buildArgs: map[string]string{}}
	for _, prefix := range []string{"BUILD", "TARGET"} {
		collector.buildArgs[prefix+"OS"] = "linux"
		collector.buildArgs[prefix+"ARCH"] = architecture
		collector.buildArgs[prefix+"PLATFORM"] = "linux/" + architecture
	}
	for _, instruction := range splitInstructions(text) {
		if err := collector.visitInstruction(instruction.line, instruction.words); err != nil {
			return nil, fmt.Errorf("line %d: %w", instruction.line, err)
		}
	}
	return collector.images, nil
}

type imageCollector struct {
	buildArgs  map[string]string // declared before the first FROM
	stageNames []string          // lower case; empty for an unnamed stage
	images     []ImageReference
}

func (c *imageCollector) visitInstruction(line int, words []string) error {
	keyword, operands := strings.ToUpper(words[0]), words[1:]
	var flags []string
	for len(operands) > 0 && strings.HasPrefix(operands[0], "--") {
		flags = append(flags, operands[0])
		operands = operands[1:]
	}
	switch {
	case keyword == "FROM" && len(operands) > 0:
		return c.addStage(line, operands)
	case keyword == "ARG" && c.stageNames == nil:
		return c.declareBuildArgs(operands)
	case keyword == "ONBUILD" && len(operands) > 0:
		return c.visitInstruction(line, operands)
	}
	for _, flag := range flags {
		name, value, _ := strings.Cut(unquoteFlag(flag), "=")
		if name == "--from" {
			value = "from=" + value
		} else if name != "--mount" {
			continue
		}
		for option := range strings.SplitSeq(value, ",") {
			source, isSource := strings.CutPrefix(option, "from=")
			if isSource && strings.Contains(source, "$") {
				return fmt.Errorf("%s: variables are not supported in %s", flag, name)
			}
			if isSource && !c.isEarlierStage(source) {
				c.addImage(line, source)
			}
		}
	}
	return nil
}

func unquoteFlag(flag string) string {
	return strings.ReplaceAll(strings.ReplaceAll(flag, `"`, ""), "'", "")
}

func (c *imageCollector) declareBuildArgs(declarations []string) error {
	for _, declaration := range declarations {
		expanded, err := expandWord(declaration, c.buildArgs)
		if err != nil {
			return err
		}
		if name, value, hasValue := strings.Cut(expanded, "="); hasValue {
			c.buildArgs[name] = value
		}
	}
	return nil
}

// addStage handles FROM IMAGE [AS NAME].
func (c *imageCollector) addStage(line int, operands []string) error {
	image, err := expandWord(operands[0], c.buildArgs)
	if err != nil {
		return err
	}
	if image != "scratch" && !slices.Contains(c.stageNames, strings.ToLower(image)) {
		c.addImage(line, image)
	}
	stageName := ""
	if len(operands) == 3 {
		stageName = strings.ToLower(operands[2])
	}
	c.stageNames = append(c.stageNames, stageName)
	return nil
}

// isEarlierStage reports whether source is the name or index of a stage before the current one.
func (c *imageCollector) isEarlierStage(source string) bool {
	earlierStages := c.stageNames[:max(len(c.stageNames)-1, 0)]
	index, err := strconv.ParseUint(source, 10, 31)
	return err == nil && int(index) < len(earlierStages) || slices.Contains(earlierStages, strings.ToLower(source))
}

func (c *imageCollector) addImage(line int, image string) {
	if image != "" && !strings.Contains(image, unknownValue) {
		c.images = append(c.images, ImageReference{image, line})
	}
}

type instruction struct {
	line  int
	words []string // at least one
}

// splitInstructions joins continuation lines and drops comments and here-documents.
func splitInstructions(text string) (instructions []instruction) {
	lines := strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n")
	escape := parseEscapeDirective(lines)
	for index := 0; index < len(lines); {
		var joined strings.Builder
		firstLine := 0
		for isContinued := true; isContinued && index < len(lines); index++ {
			line := strings.TrimRightFunc(lines[index], unicode.IsSpace)
			if line == "" || strings.HasPrefix(strings.TrimSpace(line), "#") {
				continue
			}
			firstLine = cmp.Or(firstLine, index+1)
			line, isContinued = strings.CutSuffix(line, escape)
			joined.WriteString(line)
		}
		words := splitWords(joined.String())
		if len(words) == 0 {
			continue
		}
		instructions = append(instructions, instruction{firstLine, words})
		for _, word := range words {
			if slices.Contains([]string{"RUN", "COPY", "ADD", "ONBUILD"}, strings.ToUpper(words[0])) {
				index += countHeredocLines(word, lines[index:])
			}
		}
	}
	return instructions
}

// parseEscapeDirective returns the line continuation character, which a leading "# escape=`" changes.
func parseEscapeDirective(lines []string) string {
	for _, line := range lines {
		directive, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		name, value, hasValue := strings.Cut(directive, "=")
		if !isComment || !hasValue {
			break
		}
		if strings.EqualFold(strings.TrimSpace(name), "escape") && strings.TrimSpace(value) == "`" {
			return "`"
		}
	}
	return `\`
}

// countHeredocLines returns the number of lines, with the terminator, of the here-document that word
// opens. It returns 0 if word opens none.
func countHeredocLines(word string, lines []string) int {
	terminator, isHeredoc := strings.CutPrefix(strings.TrimLeft(word, "0123456789"), "<<")
	terminator, stripsTabs := strings.CutPrefix(terminator, "-")
	if !isHeredoc || terminator == "" || strings.Contains(terminator, "<") {
		return 0
	}
	terminator = unquoteFlag(terminator)
	for index, line := range lines {
		if stripsTabs {
			line = strings.TrimLeft(line, "\t")
		}
		if strings.TrimSuffix(line, "\r") == terminator {
			return index + 1
		}
	}
	return len(lines)
}

// splitWords splits text at unquoted white space. The words keep their quotes and backslashes.
func splitWords(text string) []string {
	var quote rune
	var isEscaped bool
	var words []string
	start := 0
	for index, char := range text + " " {
		switch {
		case index == len(text), quote == 0 && !isEscaped && unicode.IsSpace(char):
			if word := strings.TrimSpace(text[start:index]); word != "" {
				words = append(words, word)
			}
			start = index
		case isEscaped:
			isEscaped = false
		case char == '\\' && quote != '\'':
			isEscaped = true
		case char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		}
	}
	return words
}

// expandWord removes the quotes of word and substitutes variables in it.
func expandWord(word string, variables map[string]string) (string, error) {
	var result strings.Builder
	var quote byte
	for rest := word; rest != ""; {
		char := rest[0]
		rest = rest[1:]
		switch {
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote != '\'' && char == '\\' && rest != "":
			result.WriteByte(rest[0])
			rest = rest[1:]
		case quote != '\'' && char == '$':
			value, size, err := expandVariable(rest, variables)
			if err != nil {
				return "", err
			}
			result.WriteString(value)
			rest = rest[size:]
		default:
			result.WriteByte(char)
		}
		if max(len(word), result.Len()) > maxExpandedSize {
			return "", fmt.Errorf("%.40q expands to more than %d bytes", word, maxExpandedSize)
		}
	}
	return result.String(), nil
}

// expandVariable evaluates the reference at the start of text, which follows a "$", and returns its size.
func expandVariable(text string, variables map[string]string) (value string, size int, err error) {
	if !strings.HasPrefix(text, "{") {
		name, _ := cutVariableName(text)
		if name == "" {
			return "$", 0, nil
		}
		return variables[name], len(name), nil
	}
	size, depth := 1, 1
	for ; depth > 0; size++ {
		switch {
		case size == len(text), depth > 50:
			return "", 0, fmt.Errorf("unterminated or too deeply nested substitution in %.40q", "$"+text)
		case text[size] == '{':
			depth++
		case text[size] == '}':
			depth--
		}
	}
	name, modifier := cutVariableName(text[1 : size-1])
	value, isSet := variables[name]
	if operation, checksEmpty := strings.CutPrefix(modifier, ":"); checksEmpty {
		modifier, isSet = operation, value != ""
	}
	switch {
	case modifier == "", isSet && (modifier[0] == '-' || modifier[0] == '?'):
	case modifier[0] == '+' && !isSet:
		value = ""
	case modifier[0] == '+', modifier[0] == '-':
		value, err = expandWord(modifier[1:], variables)
	default:
		err = fmt.Errorf("cannot evaluate the substitution $%s", text[:size])
	}
	return value, size, err
}

func cutVariableName(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(char rune) bool { return isAlphanumeric(char) || char == '_' })
	return text[:len(text)-len(rest)], rest
}

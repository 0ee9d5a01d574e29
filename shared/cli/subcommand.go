package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/cli/completion"
	"github.com/gha-project/gha/shared/lang/diag"
)

// A Subcommand is one of a tool's commands.
type Subcommand struct {
	Name string
	Command
}

// MainWithSubcommands is [Main] for a tool with several commands. Only the selected command's
// flags are built, which keeps start-up short.
func MainWithSubcommands(name, about, examples string, commands ...Subcommand) {
	tool, args := &rootCommand{about: about, examples: examples, commands: commands}, os.Args[1:]
	if request := completion.ParseRequest(args); request != nil {
		name, command, rest := tool.selectCommand(name, request.Before)
		request.Before = rest
		if command == tool {
			request.Commands = tool.listSummaries()
		}
		os.Exit(printCompletions(name, command, request))
	}
	if len(args) > 0 && args[0] == "help" {
		args = append(args[1:], "--help")
	}
	os.Exit(runCommand(tool.selectCommand(name, args)))
}

// A rootCommand runs if the arguments name none of a tool's subcommands.
type rootCommand struct {
	Args []string `arg:"" optional:"" passthrough:"" name:"command"`

	about, examples string
	commands        []Subcommand
}

// selectCommand returns the command that args start with, or else c, with its full name and the remaining arguments.
func (c *rootCommand) selectCommand(tool string, args []string) (string, Command, []string) {
	for _, sub := range c.commands {
		if len(args) > 0 && args[0] == sub.Name {
			return tool + " " + sub.Name, sub.Command, args[1:]
		}
	}
	return tool, c, args
}

func (c *rootCommand) listSummaries() (list []completion.Choice) {
	for _, sub := range c.commands {
		about, _ := sub.GetUsage()
		summary, _, _ := strings.Cut(about, "\n")
		list = append(list, completion.Choice{Word: sub.Name, Help: summary})
	}
	return list
}

func (c *rootCommand) GetUsage() (about, examples string) {
	var list strings.Builder
	for _, sub := range c.listSummaries() {
		fmt.Fprintf(&list, "\n  %-11s %s", sub.Word, sub.Help)
	}
	return c.about + "\n\nCommands:\n" + list.String(), c.examples
}

func (c *rootCommand) Run(context.Context, *Env) error {
	var names []string
	for _, command := range c.commands {
		names = append(names, command.Name)
	}
	if len(c.Args) == 0 {
		return NewUsageError(fmt.Errorf("name a command: %s", strings.Join(names, ", ")))
	}
	if i := slices.IndexFunc(c.Args, func(word string) bool { return slices.Contains(names, word) }); i == 0 || i > 0 && strings.HasPrefix(c.Args[0], "-") {
		return NewUsageError(fmt.Errorf("the command comes first: put the flags after %s", c.Args[i]))
	}
	if closest, ok := diag.FindClosest(c.Args[0], names); ok {
		return NewUsageError(fmt.Errorf("%q is not a command: did you mean %q?", c.Args[0], closest))
	}
	return NewUsageError(fmt.Errorf("%q is not a command: the first argument must be one of %s", c.Args[0], strings.Join(names, ", ")))
}

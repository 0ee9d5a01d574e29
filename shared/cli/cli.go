// Package cli connects a process to the stages.
//
// [Main] parses the command line, runs a [Command] and sets the exit status:
// 0 for success, 1 for a denial or a failure, 2 for a usage error. Each stage's flags
// are in a package of their own below this one, so that a small tool links only
// its own stage.
package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/cli/completion"
	"github.com/gha-project/gha/shared/cli/usage"
)

// A Command is a struct of kong flags that can be run.
type Command interface {
	// GetUsage returns the description, whose first line is a summary, and the examples.
	GetUsage() (about, examples string)
	Run(ctx context.Context, env *Env) error
}

// Main runs a tool and exits.
func Main(name string, command Command) {
	if request := completion.ParseRequest(os.Args[1:]); request != nil {
		os.Exit(printCompletions(name, command, request))
	}
	os.Exit(runCommand(name, command, os.Args[1:]))
}

// commonFlags are the flags of every tool.
type commonFlags struct {
	Config  string `placeholder:"FILE" env:"GHA_CONFIG" help:"Read the operator's configuration from this file."`
	Offline bool   `help:"Use no network: only the cache, a mirror and this machine."`
}

func newParser(name string, command Command, flags *commonFlags) *kong.Kong {
	about, examples := command.GetUsage()
	return kong.Must(command, append(usage.BuildKongOptions(name, version.Get(), about, examples), kong.Embed(flags))...)
}

// printCompletions responds to a shell's completion request. It reads no configuration and runs no command.
func printCompletions(name string, command Command, request *completion.Request) int {
	_, err := os.Stdout.WriteString(request.Complete(newParser(name, command, &commonFlags{}).Model.Node))
	return reportError(os.Stderr, name, err)
}

func runCommand(name string, command Command, args []string) int {
	tuneGarbageCollector()
	for i, arg := range args {
		if err := CheckUTF8(fmt.Sprint("argument ", i+1), arg); err != nil {
			return reportError(os.Stderr, name, err)
		}
	}
	var flags commonFlags
	if _, err := newParser(name, command, &flags).Parse(args); err != nil {
		return reportError(os.Stderr, name, NewUsageError(err))
	}
	env, err := newEnv(name, flags)
	if err != nil {
		return reportError(os.Stderr, name, err)
	}
	// The cleanups run before the error is printed, because SIGPIPE terminates the process if stderr is closed.
	err = func() error {
		defer env.close()
		return command.Run(context.Background(), env)
	}()
	return reportError(os.Stderr, name, err)
}

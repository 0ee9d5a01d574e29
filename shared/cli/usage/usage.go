// Package usage gives every tool the same --help and --version.
//
// It is separate from cli, so that gha-shim and gha-container link no stage.
package usage

import (
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"
)

// BuildKongOptions returns the Kong options that append examples to the help, add --version, and exit 2 on a usage error.
func BuildKongOptions(name, version, about, examples string) []kong.Option {
	var flags struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	tool, _, _ := strings.Cut(name, " ")
	return []kong.Option{
		kong.Name(name), kong.Description(about), kong.Embed(&flags), kong.Vars{"version": tool + " " + version},
		kong.Exit(func(status int) { os.Exit(min(status, 2)) }),
		kong.ConfigureHelp(kong.HelpOptions{WrapUpperBound: 100}),
		kong.Help(func(options kong.HelpOptions, ctx *kong.Context) error {
			if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
				return err
			}
			_, err := fmt.Fprintf(ctx.Stdout, "\nExamples:\n  %s\n", strings.ReplaceAll(strings.TrimSpace(examples), "\n", "\n  "))
			return err
		}),
	}
}

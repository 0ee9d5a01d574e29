package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/parsecmd"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
)

type pluginCommand struct {
	Installer string `placeholder:"PROGRAM" help:"A program that takes OS/ARCH and a version, and prints the directory of those tools."`
}

func (*pluginCommand) GetUsage() (about, examples string) {
	return `Upload the workflows in the Buildkite plugin's configuration.

The plugin's hook runs this. The configuration is the JSON in BUILDKITE_PLUGIN_CONFIGURATION.`, `
BUILDKITE_PLUGIN_CONFIGURATION='{"workflow": ".github/workflows/ci.yml"}' gha plugin`
}

func (c *pluginCommand) Run(ctx context.Context, env *cli.Env) error {
	settings, err := env.Config.ApplyPlugin(os.Getenv("BUILDKITE_PLUGIN_CONFIGURATION"))
	switch {
	case err != nil:
		return cli.WithHint(cli.NewUsageError(fmt.Errorf("the plugin's configuration: %w", err)), "docs/guides/buildkite-plugin.md lists the keys")
	case !agent.IsInJob():
		return cli.NewUsageError(agent.ErrNoJob)
	case settings.Workflows == nil && os.Getenv("BUILDKITE_GITHUB_WORKFLOW_PATH") == "":
		return cli.WithHint(cli.NewUsageError(errors.New("neither the plugin's configuration nor Buildkite names a workflow")), "set workflow or workflows")
	}
	for _, note := range settings.Notes {
		env.Logf("%s", note)
	}
	var upload uploadCommand
	upload.Compile.Parse.Listed = settings.Workflows
	if c.Installer != "" {
		upload.Upload.Install = func(platform string) (string, error) {
			cmd := exec.CommandContext(ctx, c.Installer, platform, version.Get())
			cmd.Stderr = env.Stderr
			dir, err := cmd.Output()
			return strings.TrimSpace(string(dir)), err
		}
	}
	err = upload.Run(ctx, env)
	if errors.Is(err, parsecmd.ErrNoneListed) {
		env.Logf("%v, so there is nothing to upload", err)
		return nil
	}
	return err
}

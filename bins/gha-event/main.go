// Gha-event adds the event to a stream.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/eventcmd"
)

type command struct{ eventcmd.Stage }

func main() { cli.Main("gha-event", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Determine the event and variables, and mark the workflows that the event does not trigger.

gha-plan does this itself if the stream has no event. Before gha-lock, it avoids downloads for untriggered workflows.`, `
gha-parse | gha-event --event pull_request --base main | gha-lock | gha-plan
gha-parse | gha-event --input version=1.2.0 --var-file .vars | gha-lock | gha-plan
gha-parse | gha-event --event release --event-path webhook.json | gha-lock | gha-plan`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	return env.FilterStream(ctx, &c.Stage)
}

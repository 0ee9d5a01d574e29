// Command gha-container runs one job's containers on Podman.
//
// It is a separate module, so that no other tool links Podman's bindings.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/bins/gha-container/podman"
	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/cli/usage"
	"github.com/gha-project/gha/shared/client/container/server"
)

const description = `Run one job's containers on rootless Podman. gha starts it when a job needs them.

It reads requests as JSON Lines and writes replies in the same format. When its input ends, it removes everything that it created.`

func main() {
	ctx := kong.Parse(&struct{}{}, usage.BuildKongOptions("gha-container", version.Get(), description, `
gha doctor       # can this machine run containers?
gha run ci.yml`)...)
	// Signals are ignored: it exits at the end of its input, so it cleans up however the runner ended.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	ctx.FatalIfErrorf(server.Serve(podman.Connect, os.Stdin, os.Stdout))
}

// Command gha-shim starts and signals a job's steps inside a container.
//
// It is mounted into any image, so it must be built without cgo.
package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/cli/usage"
	"github.com/gha-project/gha/shared/execution/executor/shim"
)

type serveCommand struct {
	Socket string `arg:"" help:"The path of the runner's Unix socket."`
}

func (s serveCommand) Run() error {
	// A signal from a step must not terminate the job. Child processes inherit an ignored signal, but not a handler.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	return shim.Serve(s.Socket)
}

type reclaimCommand struct {
	Dir string `arg:""`
}

func (r reclaimCommand) Run() error { return shim.ReclaimFiles(r.Dir) }

func main() {
	var commands struct {
		Serve   serveCommand   `cmd:"" help:"Run the commands that the runner sends."`
		Reclaim reclaimCommand `cmd:"" help:"Make the current user the owner of every file under a directory."`
	}
	ctx := kong.Parse(&commands, usage.BuildKongOptions("gha-shim", version.Get(), "Run a job's steps inside a container. gha mounts and starts this program; do not run it yourself.", `
gha-shim serve /__gha/socket
gha-shim reclaim /__gha/files`)...)
	ctx.FatalIfErrorf(ctx.Run())
}

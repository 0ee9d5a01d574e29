package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/checkout"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
	"github.com/gha-project/gha/shared/model/stream"
)

// runCheckout is the native implementation of actions/checkout.
func runCheckout(ctx context.Context, s *step, inputs []envvar.Var) error {
	with := map[string]string{}
	for _, input := range inputs {
		with[strings.ToLower(input.Name)] = input.Value
	}
	if s.job.credentials.addDefaultCheckoutToken(with, s.frame.isComposite()) {
		s.log.Print(tokenNotPersistedMessage)
	}
	ctx, release := s.withJobCancellation(ctx)
	defer release()
	outputs, cleanup, err := s.job.checkouts.checkOut(ctx, with, s.job.dirs.Workspace, s.job.executor.Properties().Checkout, s.log)
	s.job.cleanups.push(cleanup)
	s.outputs = []envvar.Var{{Name: "ref", Value: outputs.Ref}, {Name: "commit", Value: outputs.Commit}}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, checkoutspec.ErrSSHKey) || errors.Is(err, checkout.ErrForkCode):
		return stream.NewFailure(stream.ReasonRefused, "%w", err)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// A checkoutRunner has what all checkouts of a job have in common.
type checkoutRunner struct {
	event   *stream.Event
	options *Options
	masker  *mask.Masker
}

// checkOut checks out what the inputs in with select. cleanup, which is never nil, removes persisted credentials.
func (c *checkoutRunner) checkOut(ctx context.Context, with map[string]string, workspace string, dirs executor.CheckoutDirs, log *joblog.Step) (_ checkout.Outputs, cleanup func() error, _ error) {
	output := log.NewTextWriter()
	defer output.Close()
	event, options := c.event, c.options
	return checkout.Run(ctx, checkout.Request{
		Inputs: checkoutspec.ParseInputs(with),
		Event: checkout.Event{
			Name: event.Name, Repository: event.Repository, Ref: event.Ref, SHA: event.SHA,
			ServerURL: event.ServerURL, Payload: []byte(event.Payload),
		},
		Workspace: workspace, StagingDir: dirs.Staging, TempDir: dirs.Temp, Home: dirs.Home,
		Log: output, Mask: c.masker.Add, Tools: options.Tools, Env: options.Environ, CredentialHelper: options.GitHelper,
		Snapshot: options.Snapshots[event.Root], Mirror: options.Mirror, Offline: options.Offline, AllowSSHKey: options.Policy.CheckoutSSHKey,
	})
}

// fetchRootRepository checks out the event's commit for `$/` actions, if there is no working tree to read them from.
func (c *checkoutRunner) fetchRootRepository(ctx context.Context, actions *actionResolver, dirs executor.Dirs, credentials *credentials, log *joblog.Step) error {
	if !actions.needsRootRepository {
		return nil
	}
	err := os.Mkdir(actions.rootRepositoryDir, 0o700)
	if err == nil {
		with := map[string]string{"token": credentials.getToken(), "persist-credentials": "false"}
		_, _, err = c.checkOut(ctx, with, actions.rootRepositoryDir, executor.CheckoutDirs{Temp: dirs.Temp, Home: dirs.Home}, log)
	}
	if err != nil {
		return stream.AsJobError(fmt.Errorf("fetching the repository for $/ actions: %w", cmp.Or(context.Cause(ctx), err)), stream.ReasonOutage)
	}
	return nil
}

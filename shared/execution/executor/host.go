package executor

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/nodejs"
	"github.com/gha-project/gha/shared/execution/hashfiles"
	"github.com/gha-project/gha/shared/model/stream"
)

// A hostExecutor runs processes directly on the host, as the current user.
type hostExecutor struct {
	*process.Group
	dirs       Dirs
	baseEnv    []envvar.Var
	node       NodeFinder
	containers *ContainerSet
}

func newHostExecutor(spec Spec, containers *ContainerSet) (Executor, error) {
	env, err := createProfileEnv(spec.Dirs)
	if err != nil {
		return nil, stream.NewFailure(stream.ReasonOutage, "%w", err)
	}
	inherited := filterInheritedEnv(spec.Environ, spec.Config.Run.PassEnv)
	maskProxyPasswords(inherited, spec.MaskSecret)
	env = slices.Concat(env, inherited, ciEnv)
	if containers.sharesEngineSocket() {
		engine, err := containers.openEngine()
		if err != nil {
			return nil, err
		}
		env = append(env, envvar.Var{Name: "DOCKER_HOST", Value: "unix://" + engine.Socket})
	}
	return &hostExecutor{Group: process.NewGroup(), dirs: spec.Dirs, baseEnv: env, node: spec.Node, containers: containers}, nil
}

func (e *hostExecutor) BaseEnv() []envvar.Var { return e.baseEnv }

func (e *hostExecutor) FindNode(ctx context.Context, runtime, _ string) (string, error) {
	program, err := e.node.Find(ctx, runtime)
	return program, classifyNodeError(err)
}

func (e *hostExecutor) HashFiles(ctx context.Context, patterns []string) (string, error) {
	return hashfiles.ComputeHash(ctx, e.dirs.Workspace, patterns)
}

// HostPath translates only once the job has used a container: until then /github/workspace means the host's.
func (e *hostExecutor) HostPath(jobPath string) string {
	if e.containers.isEngineRequested.Load() {
		return e.dirs.toHostPath(jobPath)
	}
	return jobPath
}

func (e *hostExecutor) OpenFile(hostPath string) (*os.File, error) {
	return os.OpenFile(hostPath, openFlags, 0)
}

func (e *hostExecutor) Properties() Properties {
	return Properties{ToolCache: e.dirs.ToolCache, SupportsDebugShell: true, Checkout: e.dirs.defaultCheckoutDirs()}
}

// classifyNodeError makes a failed download an outage, and any other error a refusal.
func classifyNodeError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nodejs.ErrUnavailable):
		return stream.AsJobError(err, stream.ReasonOutage)
	}
	return stream.AsJobError(err, stream.ReasonRefused)
}

// inheritedPatterns match the variables that steps inherit without configuration.
// This is an allow-list, so that no credential of the user or the agent is inherited.
var inheritedPatterns = []string{
	"PATH", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_*", "TZ", "NO_COLOR", "IMAGEOS", "IMAGEVERSION",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
}

// filterInheritedEnv returns the variables of environ that match the allow-list or passEnv, ignoring case.
// An agent credential is inherited only if passEnv has its exact name.
func filterInheritedEnv(environ, passEnv []string) []envvar.Var {
	patterns := slices.Concat(inheritedPatterns, systemInheritedPatterns, passEnv)
	return slices.DeleteFunc(envvar.ParseEnviron(environ), func(v envvar.Var) bool {
		name := strings.ToUpper(v.Name)
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(strings.ToUpper(pattern), name)
			return matches && (!isAgentCredential(name) || strings.EqualFold(pattern, name))
		})
	})
}

func isAgentCredential(upperCaseName string) bool {
	return strings.HasPrefix(upperCaseName, "BUILDKITE_") &&
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "ACCESS_KEY", "JWKS"}, func(substring string) bool {
			return strings.Contains(upperCaseName, substring)
		})
}

// maskProxyPasswords masks the password in the URL of each *_PROXY variable of env.
func maskProxyPasswords(env []envvar.Var, maskSecret func(string)) {
	for _, v := range env {
		if !strings.HasSuffix(strings.ToUpper(v.Name), "_PROXY") {
			continue
		}
		if proxy, err := url.Parse(v.Value); err == nil {
			password, _ := proxy.User.Password()
			maskSecret(password)
		}
	}
}

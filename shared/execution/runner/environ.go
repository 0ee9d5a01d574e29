package runner

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/lang/expr"
)

// setVars sets each of vars in object, and returns object.
func setVars(object *expr.Object, vars []envvar.Var) *expr.Object {
	for _, v := range vars {
		object.SetString(v.Name, v.Value)
	}
	return object
}

// unexportedProperties are the properties of the github context that have no GITHUB_ variable.
var unexportedProperties = []string{"token", "event", "repositoryUrl", "secret_source", "action_status"}

// environParams are the parts of a process's environment that depend on the kind of step.
type environParams struct {
	baseEnv    []envvar.Var
	searchPath string
	audience   service.Audience // the narrowest that contains the step
	actionEnv  []envvar.Var     // overrides the `env` context
}

// buildEnviron returns the complete environment of the step's process. As on
// GitHub, the workflow cannot override the GITHUB_ and RUNNER_ variables.
func (s *step) buildEnviron(params environParams) []string {
	env := setVars(newEnvObject(), params.baseEnv)
	for name, value := range s.env.All() {
		env.Set(name, value)
	}
	if serviceEnv := s.job.endpoints.listEnv(params.audience); len(serviceEnv) > 0 {
		setVars(env, serviceEnv)
		setVars(env, getProxyBypassEnv(env))
	}
	setVars(env, params.actionEnv)
	for key, value := range s.github.All() {
		if !slices.Contains(unexportedProperties, key) {
			env.Set("GITHUB_"+strings.ToUpper(key), value)
		}
	}
	for key, value := range s.job.contexts.runner.All() {
		env.Set("RUNNER_"+strings.ToUpper(key), value)
	}
	env.SetString("PATH", params.searchPath)

	environ := make([]string, 0, env.Len())
	for name, value := range env.All() {
		environ = append(environ, name+"="+expr.ToString(value))
	}
	return environ
}

// getSearchPath returns the step's PATH on the job's executor.
func (s *step) getSearchPath() string {
	return buildSearchPath(s.frame.state.path, s.env, s.job.executor.BaseEnv())
}

// buildSearchPath returns addedDirs, followed by the PATH of env or, if that has none, of baseEnv.
func buildSearchPath(addedDirs []string, env *expr.Object, baseEnv []envvar.Var) string {
	var basePath string
	for _, v := range baseEnv {
		if process.NormalizeEnvName(v.Name) == "PATH" {
			basePath = v.Value
		}
	}
	if value, ok := env.Lookup("PATH"); ok {
		basePath = expr.ToString(value)
	}
	if basePath != "" {
		addedDirs = append(slices.Clip(addedDirs), basePath)
	}
	return strings.Join(addedDirs, string(os.PathListSeparator))
}

// getProxyBypassEnv adds 127.0.0.1 to NO_PROXY if env configures a proxy,
// because Azure's blob client sends even loopback requests through it.
func getProxyBypassEnv(env *expr.Object) (vars []envvar.Var) {
	getInEitherCase := func(name string) string {
		return cmp.Or(expr.ToString(env.Get(name)), expr.ToString(env.Get(strings.ToLower(name))))
	}
	if getInEitherCase("HTTPS_PROXY")+getInEitherCase("HTTP_PROXY")+getInEitherCase("ALL_PROXY") == "" {
		return nil
	}
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		hosts := cmp.Or(expr.ToString(env.Get(name)), getInEitherCase("NO_PROXY"))
		if hosts != "*" { // most clients accept "*" only as the whole value
			vars = append(vars, envvar.Var{Name: name, Value: strings.TrimPrefix(hosts+",127.0.0.1", ",")})
		}
	}
	return vars
}

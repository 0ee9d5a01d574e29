// Package config reads the operator's configuration.
//
// It comes from a file that the operator names or keeps in the user's configuration directory,
// never from a checkout. An unknown key is an error. The JSON schema and the reference page are
// generated from the comments on the fields of [Config].
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/permissions"
)

const maxFileBytes = 1 << 20

// Config is the operator's configuration. Every key has a default.
type Config struct {
	// Profile selects the policy's preset: local, hosted or self-hosted. The default is the agent's compute type in a
	// Buildkite job, and local elsewhere.
	Profile string `toml:"profile"`
	// Runners maps `runs-on` labels and jobs to Buildkite queues. An entry for a job takes precedence; otherwise the first
	// matching entry applies.
	Runners Runners `toml:"runners"`
	// Variables sets values of the `vars` context. They override GitHub's variables, and --var overrides them.
	Variables map[string]string `toml:"variables"`
	// Run configures how jobs run on this machine.
	Run Run `toml:"run"`
	// Token configures how jobs get GITHUB_TOKEN.
	Token Token `toml:"token"`
	// Sources configures how remote actions and reusable workflows are fetched and cached.
	Sources Sources `toml:"sources"`
	// Node configures the Node.js that runs JavaScript actions.
	Node Node `toml:"node"`
	// Storage configures where artifacts and the entries of actions/cache are stored.
	Storage Storage `toml:"storage"`
	// Event configures how a Buildkite build becomes a GitHub event.
	Event Event `toml:"event"`
	// Buildkite configures the importer, which is the job that uploads the pipeline.
	Buildkite Buildkite `toml:"buildkite"`

	// Containers configures the connection to Podman.
	Containers Containers `toml:"containers"`
	// Isolation configures the containers of the jobs that policy.isolate selects.
	Isolation Isolation `toml:"isolation"`

	// Environments describes deployment environments by name. Names are case-insensitive.
	Environments Environments `toml:"environments"`
	// OIDC configures the claims of the OIDC tokens that Buildkite issues. It grants no job a token.
	OIDC OIDC `toml:"oidc"`
	// Bugsnag configures error reports, which are off by default.
	Bugsnag Bugsnag `toml:"bugsnag"`

	// Policy overrides keys of the profile's preset. On the machine that runs a job, it can tighten the admitted policy
	// but never loosen it.
	Policy   *toml.Primitive `toml:"policy"`
	metadata toml.MetaData
}

// Run configures how jobs run on this machine.
type Run struct {
	// PassEnv lists additional variables that steps inherit from gha's own environment. In a name, * matches any text.
	PassEnv []string `toml:"pass-env"`
	// Parallel is the maximum number of jobs that run at once. The default is 8 or the number of CPUs, whichever is
	// greater.
	Parallel uint16 `toml:"parallel"`
	// WorkDir is the absolute path under which each job's directories are created. The default is the system's temporary
	// directory.
	WorkDir string `toml:"work-dir"`
	// ToolCache is the absolute path that steps get as RUNNER_TOOL_CACHE. The default is under gha in the user's cache
	// directory.
	ToolCache string `toml:"tool-cache"`
}

// Token configures where the GitHub token comes from.
type Token struct {
	// Command is a program and its arguments. It reads a token request as JSON on stdin and prints a GitHub token. The
	// program must be an absolute path or a name on PATH.
	Command []string `toml:"command"`
	// GitHelper is a Git credential helper and its arguments, for the checkouts of a Buildkite job that has no token. The
	// default is the agent's helper, if it has one.
	GitHelper []string `toml:"git-helper"`
	// Rules describe how the token's issuer computes scopes, so that plans show the scopes that jobs get.
	permissions.Rules
}

// Sources configures how remote actions and workflows are fetched.
type Sources struct {
	// CacheDir is the absolute path of the cache of remote actions, reusable workflows and Node.js. The default is gha in
	// the user's cache directory.
	CacheDir string `toml:"cache-dir"`
	// CacheMiB is the size limit of that cache in MiB. The default is 4096.
	CacheMiB uint32 `toml:"cache-mib"`
	// PrivateReusableWorkflows lets gha fetch private reusable workflows with Git's credential helpers. The default is
	// false.
	PrivateReusableWorkflows bool `toml:"private-reusable-workflows"`
}

// Node configures the runtime of JavaScript actions.
type Node struct {
	// Path is the executable that runs every JavaScript action, whatever its version. By default gha uses Node.js 24 from
	// PATH, or downloads it.
	Path string `toml:"path"`
	// Mirror is the base URL of the download. The default is https://nodejs.org/dist.
	Mirror string `toml:"mirror"`
	// Version is the release to download instead of the built-in one. It requires SHA256.
	Version string `toml:"version"`
	// SHA256 is the hexadecimal digest of that release's archive for this platform. It requires Version.
	SHA256 string `toml:"sha256"`
}

// Bugsnag configures error reports, which are off without a key.
type Bugsnag struct {
	// APIKey is the key of the Bugsnag project that receives the reports. Without it or BUGSNAG_API_KEY, no report is
	// sent.
	APIKey string `toml:"api-key"`
	// Endpoint is the URL that receives the reports. The default is https://notify.bugsnag.com.
	Endpoint string `toml:"endpoint"`
}

// Load reads the file at path or, if path is empty, the user's default file if it exists.
func Load(path string) (*Config, error) {
	isExplicit := path != ""
	if !isExplicit {
		dir, err := os.UserConfigDir()
		if err != nil {
			return &Config{}, nil // without a home directory there is no default file
		}
		path = filepath.Join(dir, "gha", "config.toml")
	}
	text, err := textfile.ReadFile(path, maxFileBytes)
	if !isExplicit && errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("configuration: %w", err)
	}
	c, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("configuration %s: %w", path, err)
	}
	return c, nil
}

// Parse decodes and validates the text of a configuration file.
func Parse(text string) (c *Config, err error) {
	c = &Config{}
	c.metadata, err = Decode(text, c)
	if err != nil {
		return nil, err
	}
	_, err = c.ResolvePolicy(cmp.Or(c.Profile, Local))
	err = cmp.Or(err, c.checkPaths(), checkScopes("token.ceiling", c.Token.Ceiling), c.Environments.validate(), c.Isolation.validate(), c.Runners.validate())
	if err != nil {
		return nil, err
	}
	return c, nil
}

// checkPaths rejects a relative path, which would resolve inside the checkout that gha is started in.
func (c *Config) checkPaths() error {
	for _, dir := range [][2]string{
		{"run.work-dir", c.Run.WorkDir}, {"run.tool-cache", c.Run.ToolCache}, {"sources.cache-dir", c.Sources.CacheDir},
		{"storage.artifact-dir", c.Storage.ArtifactDir}, {"storage.cache-dir", c.Storage.CacheDir}, {"buildkite.runtimes", c.Buildkite.Runtimes},
	} {
		if key, path := dir[0], dir[1]; path != "" && !filepath.IsAbs(path) {
			return fmt.Errorf("%s must be an absolute path, not %q", key, path)
		}
	}
	return cmp.Or(
		checkProgram("token.command", c.Token.Command...), checkProgram("token.git-helper", c.Token.GitHelper...),
		checkProgram("node.path", cmp.Or(c.Node.Path, "node")),
	)
}

func checkProgram(key string, command ...string) error {
	if len(command) > 0 && !filepath.IsAbs(command[0]) && filepath.Base(command[0]) != command[0] {
		return fmt.Errorf("%s must start with an absolute path, or a name on PATH: a relative path would resolve inside the checkout", key)
	}
	return nil
}

func checkScopes(key string, scopes permissions.Scopes) error {
	if err := scopes.Validate(); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

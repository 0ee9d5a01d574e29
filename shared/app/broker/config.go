package broker

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/filter"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
)

const maxFileBytes = 1 << 20

// Config is the file that `gha-broker serve` reads. Paths are relative to that file.
type Config struct {
	// URL is the address at which jobs reach the broker, and the audience of their OIDC tokens. It must use HTTPS, or HTTP on loopback.
	URL string `toml:"url"`
	// Listen is the HOST:PORT to listen on. The default is 127.0.0.1:8080. A host other than loopback requires TLS.
	Listen string `toml:"listen"`
	// TLS holds the server's certificate and private key.
	TLS TLS `toml:"tls"`
	// GitHub identifies the App that mints the tokens.
	GitHub GitHub `toml:"github"`
	// Buildkite identifies the organization whose jobs may request tokens.
	Buildkite Buildkite `toml:"buildkite"`
	// Pipelines are the pipelines whose jobs get tokens, by slug.
	Pipelines map[string]*Pipeline `toml:"pipelines"`
}

// TLS holds the paths of two PEM files. Set both or neither.
type TLS struct {
	// CertificateFile is the path of the server's certificate chain, in PEM.
	CertificateFile string `toml:"certificate-file"`
	// KeyFile is the path of the server's private key, in PEM.
	KeyFile string `toml:"key-file"`
}

// GitHub holds the credentials of a GitHub App.
type GitHub struct {
	// ClientID is the App's client ID.
	ClientID string `toml:"client-id"`
	// KeyFile is the path of the App's unencrypted RSA private key, in PEM.
	KeyFile string `toml:"key-file"`
}

// Buildkite holds an organization and the addresses of Buildkite's services.
type Buildkite struct {
	// Organization is the organization's slug.
	Organization string `toml:"organization"`
	// APIURL is the address of the REST API. The default is https://api.buildkite.com/v2.
	APIURL string `toml:"api-url"`
	// KeysURL is the address of the OIDC signing keys. The default is https://agent.buildkite.com/.well-known/jwks.
	KeysURL string `toml:"keys-url"`
}

// A Pipeline holds the limits on the tokens of one pipeline's jobs.
type Pipeline struct {
	// ID is the pipeline's UUID. If it is set, another pipeline that takes over the slug gets no token.
	ID string `toml:"id"`
	// Repository is the OWNER/NAME on github.com that the pipeline must build.
	Repository string `toml:"repository"`
	// JobPermissions applies each job's own `permissions`, capped by those of its callers. By default only the top-level ones apply.
	JobPermissions bool `toml:"job-permissions"`
	// Checkout lists the repositories, as OWNER/NAME, that any job of the pipeline may fetch.
	Checkout []string `toml:"checkout"`
	// Ceilings limit the scopes by ref. The first that matches the build applies. If none matches, the token is read-only.
	Ceilings []Ceiling `toml:"ceilings"`
	// RequestsPerJob is the number of requests that one job may make in an hour. The default is 120.
	RequestsPerJob uint16 `toml:"requests-per-job"`
}

// A Ceiling holds the maximum scopes for the builds of matching refs.
type Ceiling struct {
	// Branches are patterns in the syntax of a workflow's `branches` filter, without `!`.
	Branches []string `toml:"branches"`
	// Tags are patterns in the syntax of a workflow's `tags` filter, without `!`.
	Tags []string `toml:"tags"`
	// Permissions are the maximum level of each scope. An omitted scope is not granted.
	Permissions permissions.Scopes `toml:"permissions"`
}

// findCeiling returns the scopes of the first matching ceiling, or read access to every scope.
// tag takes precedence, because the build of a tag also has the tag as its branch.
func (p *Pipeline) findCeiling(branch, tag string) permissions.Scopes {
	for _, ceiling := range p.Ceilings {
		patterns, name := ceiling.Branches, branch
		if tag != "" {
			patterns, name = ceiling.Tags, tag
		}
		if filter.CompileList(patterns).Match(name) {
			return ceiling.Permissions
		}
	}
	return permissions.NewAllScopes(permissions.Read)
}

// describePermissionMode explains a denial that results from different job-permissions settings on the agent and the broker.
func (p *Pipeline) describePermissionMode() string {
	if p.JobPermissions {
		return "the broker applies each job's permissions"
	}
	return "the broker applies only top-level permissions"
}

// LoadConfig reads and validates the configuration at path.
func LoadConfig(path string) (*Config, error) {
	text, err := textfile.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	c := &Config{
		Listen:    "127.0.0.1:8080",
		Buildkite: Buildkite{APIURL: "https://api.buildkite.com/v2", KeysURL: oidcIssuer + "/.well-known/jwks"},
	}
	_, err = config.Decode(text, c)
	if err == nil {
		err = c.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, file := range []*string{&c.GitHub.KeyFile, &c.TLS.CertificateFile, &c.TLS.KeyFile} {
		if *file != "" && !filepath.IsAbs(*file) {
			*file = filepath.Join(filepath.Dir(path), *file)
		}
	}
	return c, nil
}

// validate also normalizes the URLs.
func (c *Config) validate() error {
	host, _, err := net.SplitHostPort(c.Listen)
	switch {
	case c.URL == "" || c.GitHub.ClientID == "" || c.GitHub.KeyFile == "" || c.Buildkite.Organization == "":
		return errors.New("url, github.client-id, github.key-file and buildkite.organization must all be set")
	case err != nil:
		return fmt.Errorf("listen: %w", err)
	case (c.TLS.CertificateFile == "") != (c.TLS.KeyFile == ""):
		return errors.New("tls.certificate-file and tls.key-file must be set together")
	case c.TLS == TLS{} && !isLoopback(host):
		return fmt.Errorf("listen: %q is not a loopback address, so it needs [tls]", c.Listen)
	}
	for _, address := range []*string{&c.URL, &c.Buildkite.APIURL, &c.Buildkite.KeysURL} {
		*address, err = normalizeSecureURL(*address)
		if err != nil {
			return err
		}
	}
	for _, slug := range slices.Sorted(maps.Keys(c.Pipelines)) {
		if err := c.Pipelines[slug].validate(); err != nil {
			return fmt.Errorf("pipelines.%s: %w", slug, err)
		}
	}
	return nil
}

func (p *Pipeline) validate() error {
	for _, repository := range append([]string{p.Repository}, p.Checkout...) {
		if owner, name, _ := strings.Cut(repository, "/"); owner == "" || name == "" || strings.ContainsAny(owner+name, "/:*") {
			return fmt.Errorf("the repository %q is not OWNER/NAME", repository)
		}
	}
	for index, ceiling := range p.Ceilings {
		if len(ceiling.Branches)+len(ceiling.Tags) == 0 || ceiling.Permissions == nil {
			return fmt.Errorf("ceiling %d needs permissions, and branches or tags", index+1)
		}
		if err := ceiling.validate(); err != nil {
			return fmt.Errorf("ceiling %d: %w", index+1, err)
		}
	}
	return nil
}

func (c Ceiling) validate() error {
	for _, text := range slices.Concat(c.Branches, c.Tags) {
		if pattern, err := filter.Compile(text); err != nil {
			return fmt.Errorf("%q is not a pattern: %w", text, err)
		} else if pattern.Negated {
			return fmt.Errorf("%q cannot exclude: give those refs a ceiling of their own, before this one", text)
		}
	}
	return c.Permissions.Validate()
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// normalizeSecureURL removes trailing slashes, and rejects an address that would send credentials unencrypted over a network.
func normalizeSecureURL(address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && (parsed.Scheme != "http" || !isLoopback(parsed.Hostname())) {
		return "", fmt.Errorf("%q is not an https address, or an http one on loopback", address)
	}
	return strings.TrimRight(address, "/"), nil
}

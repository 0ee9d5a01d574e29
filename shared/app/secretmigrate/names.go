package secretmigrate

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/model/stream"
)

// Level says where on GitHub a secret is defined.
type Level string

// The levels, from the highest precedence to the lowest.
const (
	EnvironmentLevel  Level = "environment"
	RepositoryLevel   Level = "repository"
	OrganizationLevel Level = "organization"
)

// State is the status of a secret on Buildkite.
type State string

// The states of a secret.
const (
	Missing State = "missing"
	Present State = "present"
	Stale   State = "stale"   // present, but changed on GitHub since
	Taken   State = "taken"   // the key exists, for other pipelines
	Invalid State = "invalid" // Buildkite cannot store the key
	Extra   State = "extra"   // only Buildkite has it
)

// A Secret identifies a secret. It never holds the value.
type Secret struct {
	Key         string `json:"key"` // on Buildkite
	Name        string `json:"name,omitempty"`
	Environment string `json:"environment,omitempty"`
	Level       Level  `json:"level,omitempty"`
	State       State  `json:"state"`

	updated time.Time
}

func newSecret(environment, name string) Secret {
	name = strings.ToUpper(name)
	if environment == "" {
		return Secret{Key: name, Name: name}
	}
	return Secret{Key: stream.FormatEnvironmentSecret(environment, name), Name: name, Environment: environment}
}

// String returns NAME or ENVIRONMENT/NAME.
func (s Secret) String() string {
	if s.Environment == "" {
		return s.Name
	}
	return s.Environment + "/" + s.Name
}

func compareSecrets(a, b Secret) int {
	return cmp.Or(strings.Compare(a.Environment, b.Environment), strings.Compare(a.Name, b.Name))
}

// Matches reports whether a pattern, NAME or ENVIRONMENT/NAME, selects the secret.
// Each part is a glob, and ignores letter case.
func (s Secret) Matches(pattern string) bool {
	environment, name := splitPattern(pattern)
	return (environment == "") == (s.Environment == "") && matchGlob(environment, s.Environment) && matchGlob(name, s.Name)
}

// splitPattern cuts at the last slash, because an environment's name can have one.
func splitPattern(pattern string) (environment, name string) {
	i := strings.LastIndexByte(pattern, '/')
	return pattern[:max(i, 0)], pattern[i+1:]
}

func matchGlob(pattern, text string) bool {
	normalize := func(s string) string { return strings.ReplaceAll(strings.ToUpper(s), "/", "\x00") }
	matched, _ := path.Match(normalize(pattern), normalize(text)) // CheckPattern reports a malformed one
	return matched || strings.EqualFold(pattern, text)
}

// CheckPattern rejects an invalid pattern. The error omits the pattern, which may be a secret's value.
func CheckPattern(pattern string) error {
	_, name := splitPattern(pattern)
	if _, err := path.Match(name, ""); err != nil || !isNameGlob(name) {
		return errors.New("a secret is chosen by NAME or ENVIRONMENT/NAME, with * ? and [A-Z] as in a shell, and never by its value")
	}
	if strings.EqualFold(name, stream.TokenSecret) {
		return checkKey(stream.TokenSecret)
	}
	return nil
}

// checkKey rejects a key that Buildkite cannot store.
func checkKey(key string) error {
	switch {
	case key == stream.TokenSecret:
		return fmt.Errorf("%s cannot be moved: each job gets its own", key)
	case !agent.IsSecretName(key):
		return fmt.Errorf("%.60s cannot be moved: a key on Buildkite starts with a letter, but not with BK or BUILDKITE, and has at most 255 letters, digits and underscores", key)
	}
	return nil
}

// isLiteralText reports whether text remains literal text when it is quoted in a workflow or a policy.
func isLiteralText(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.Contains(text, "${{") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func newMatcher(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") })
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	isName       = newMatcher(`[A-Z_][A-Z0-9_]*`)
	isNameGlob   = newMatcher(`[\w*?\[\]^-]+`)
	isGrant      = newMatcher(`[\w-]{16,200}`)
	isSlug       = newMatcher(`\w[\w-]*`)
	isUUID       = newMatcher(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	isRepository = newMatcher(`[\w-]+/(\.*[\w-][\w.-]*)`)
)

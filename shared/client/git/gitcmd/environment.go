package gitcmd

import (
	"os"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
)

// An EnvPolicy selects the variables that Git inherits from the environment passed to [New].
type EnvPolicy int

const (
	// InheritAll passes every variable. It is for a checkout that a CI agent
	// made with this same environment, and whose access it must keep.
	InheritAll EnvPolicy = iota + 1
	// UserConfig keeps the user's configuration, credential helpers and certificates. It removes
	// the variables that point Git at another repository or program, or that relax its checks.
	UserConfig
	// Isolated also removes the system and user configuration, ~/.netrc and the SSH agent,
	// and disables every transport. Set GIT_ALLOW_PROTOCOL to enable one.
	Isolated
)

// userConfigPrefixes match the GIT_ variables that only locate configuration and
// certificates. This is an allowlist because new Git versions add variables.
var userConfigPrefixes = []string{"GIT_CONFIG_", "GIT_SSL_CA", "GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_PROXY_SSL_"}

func (p EnvPolicy) buildEnv(environ []string) []string {
	env := slices.Clone(environ)
	switch p {
	case InheritAll:
	case UserConfig:
		env = removeVariables(env, []string{"GIT_"}, userConfigPrefixes)
	case Isolated:
		env = removeVariables(env, []string{"GIT_", "SSH_"}, []string{"GIT_SSL_CA"})
		if file := process.Getenv(env, "SSL_CERT_FILE"); file != "" { // not every build of curl reads it
			env = slices.Insert(env, 0, "GIT_SSL_CAINFO="+file)
		}
		env = append(env, "HOME="+os.DevNull, "USERPROFILE="+os.DevNull, "XDG_CONFIG_HOME="+os.DevNull, "NETRC="+os.DevNull,
			"GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none", "GIT_SSH_COMMAND=false")
	default:
		panic("gitcmd: invalid EnvPolicy")
	}
	return append(env, "GIT_TERMINAL_PROMPT=0")
}

// removeVariables removes the entries that start with one of denied and with none of allowed.
func removeVariables(env, denied, allowed []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		entry = strings.ToUpper(entry)
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(entry, prefix) }
		return slices.ContainsFunc(denied, hasPrefix) && !slices.ContainsFunc(allowed, hasPrefix)
	})
}

package gitcmd

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
)

// A Setting is one entry of Git's configuration. Key is SECTION.NAME or SECTION.SUBSECTION.NAME.
type Setting struct{ Key, Value string }

// NewSetting returns the setting of key to value.
func NewSetting(key, value string) Setting { return Setting{key, value} }

// encodeSettings returns the variables that apply settings after those that env already has.
func encodeSettings(env []string, settings []Setting) (variables []string) {
	if len(settings) == 0 {
		return nil
	}
	// A parent `git -c` sets this variable, and Git reads it after GIT_CONFIG_COUNT.
	if parameters := process.Getenv(env, "GIT_CONFIG_PARAMETERS"); parameters != "" {
		for _, setting := range settings {
			parameters += " " + QuoteShell(setting.Key) + "=" + QuoteShell(setting.Value)
		}
		return []string{"GIT_CONFIG_PARAMETERS=" + parameters}
	}
	count, _ := strconv.Atoi(process.Getenv(env, "GIT_CONFIG_COUNT")) // 0 if unset
	for _, setting := range settings {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting.Value))
		count++
	}
	return append(variables, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// ParseSettings parses the output of `git config -z --list` or `--get-regexp`.
func ParseSettings(output string) (settings []Setting) {
	for _, entry := range SplitNUL(output) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings = append(settings, Setting{key, value})
	}
	return settings
}

// AppendConfig appends settings to the configuration file at path. `git config` would need one process for each.
func AppendConfig(path string, settings ...Setting) error {
	var text strings.Builder
	for _, setting := range settings {
		lastDot := strings.LastIndexByte(setting.Key, '.')
		section, subsection, hasSubsection := strings.Cut(setting.Key[:lastDot], ".")
		if hasSubsection {
			section += ` "` + escapeQuoted(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, setting.Key[lastDot+1:], escapeQuoted(setting.Value))
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	return errors.Join(err, file.Close())
}

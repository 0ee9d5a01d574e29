package gitrepo

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// GetConfig returns the effective value of a key whose section and name are in lower case, or "".
func (r *Repository) GetConfig(key string) string {
	for _, setting := range slices.Backward(r.config) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// GetUserName returns the user's GitHub login if Git has it, else user.name, else "".
func (r *Repository) GetUserName() string {
	return cmp.Or(r.GetConfig("github.user"), r.GetConfig("user.name"))
}

// FindOrigin returns the remote named origin, and false if there is none or it is a local path.
func (r *Repository) FindOrigin() (Remote, bool) {
	// Git fetches from a remote's first URL.
	index := slices.IndexFunc(r.config, func(setting gitcmd.Setting) bool { return setting.Key == "remote.origin.url" })
	if index < 0 {
		return Remote{}, false
	}
	address := r.config[index].Value
	rewritten, ok := ParseRemote(r.rewriteURL(address))
	// A rule that redirects github.com to a mirror or a proxy does not rename the repository.
	if !ok || rewritten.ServerURL != GitHubURL && strings.Contains(address, "github.com") {
		return ParseRemote(address)
	}
	return rewritten, true
}

// rewriteURL applies the url.BASE.insteadOf rule with the longest matching prefix.
func (r *Repository) rewriteURL(address string) string {
	rewritten, longestMatch := address, -1
	for _, setting := range r.config {
		base, isRule := getSubsection(setting.Key, "url", "insteadof")
		rest, matches := strings.CutPrefix(address, setting.Value)
		if isRule && matches && len(setting.Value) > longestMatch {
			rewritten, longestMatch = base+rest, len(setting.Value)
		}
	}
	return rewritten
}

// GetPartialCloneFilter returns a filter that omits every object that a partial clone can lack, or "" for a complete clone.
func (r *Repository) GetPartialCloneFilter() (filter string) {
	for _, setting := range r.config {
		_, isFilter := getSubsection(setting.Key, "remote", "partialclonefilter")
		if isFilter && strings.Contains(setting.Value, "tree:") {
			return "tree:0"
		}
		if isFilter || setting.Key == "extensions.partialclone" {
			filter = "blob:none"
		}
	}
	return filter
}

// listFilterDrivers returns the names of the configured clean filters.
func (r *Repository) listFilterDrivers() (drivers []string) {
	for _, setting := range r.config {
		for _, name := range []string{"clean", "process"} {
			if driver, ok := getSubsection(setting.Key, "filter", name); ok && !slices.Contains(drivers, driver) {
				drivers = append(drivers, driver)
			}
		}
	}
	return drivers
}

// getSubsection returns SUBSECTION if key is section.SUBSECTION.name.
func getSubsection(key, section, name string) (string, bool) {
	rest, hasSection := strings.CutPrefix(key, section+".")
	subsection, hasName := strings.CutSuffix(rest, "."+name)
	return subsection, hasSection && hasName
}

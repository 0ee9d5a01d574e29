package gitrepo

import (
	"net/url"
	"strings"
)

// GitHubURL is the [Remote.ServerURL] of a repository on github.com.
const GitHubURL = "https://github.com"

// A Remote is a repository on a server. It holds no credentials.
type Remote struct {
	ServerURL   string // such as https://github.com
	Owner, Name string
}

// FullName returns OWNER/NAME.
func (r Remote) FullName() string { return r.Owner + "/" + r.Name }

// ParseRemote reads a repository's address in scp, ssh, git or http(s) form.
func ParseRemote(address string) (Remote, bool) {
	scheme, rest, isURL := strings.Cut(address, "://")
	authority, path, _ := strings.Cut(rest, "/")
	if !isURL {
		var ok bool
		scheme = "ssh"
		// A slash before the colon, or a drive letter, makes it a local path.
		authority, path, ok = strings.Cut(address, ":")
		if !ok || len(authority) < 2 || strings.Contains(authority, "/") {
			return Remote{}, false
		}
	}
	server, err := url.Parse("//" + authority[strings.LastIndexByte(authority, '@')+1:])
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if err != nil || server.Host == "" || len(parts) < 2 || strings.Contains(path, "@") {
		return Remote{}, false
	}
	return Remote{getServerURL(strings.ToLower(scheme), server), parts[len(parts)-2], parts[len(parts)-1]}, true
}

func getServerURL(scheme string, server *url.URL) string {
	host := strings.ToLower(server.Hostname())
	isHTTP := scheme == "https" || scheme == "http"
	// Users with several accounts define host aliases for github.com in their SSH configuration.
	isSSHAlias := !isHTTP && (!strings.Contains(host, ".") || strings.HasPrefix(host, "github.com-"))
	switch {
	case isSSHAlias || host == "github.com" || strings.HasSuffix(host, ".github.com"):
		return GitHubURL
	case isHTTP:
		return scheme + "://" + strings.ToLower(server.Host)
	}
	return "https://" + host
}

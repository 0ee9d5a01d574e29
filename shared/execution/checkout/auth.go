package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
)

// githubHostKey is published at https://api.github.com/meta.
const githubHostKey = "github.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"

// auth holds the credentials that the workflow itself supplied. Only those may persist.
type auth struct {
	dir        string           // owner-only, under the job's temporary directory
	header     []gitcmd.Setting // the token, scoped to its server
	headerFile string
	sshCommand string
}

func (a *auth) removeFiles() error { return os.RemoveAll(a.dir) }

func (c *checkout) setUpAuth() (err error) {
	inputs, a := c.Inputs, &c.auth
	if inputs.Token == "" && inputs.SSHKey == "" {
		return nil
	}
	if a.dir, err = os.MkdirTemp(c.TempDir, authPrefix); err != nil {
		return err
	}
	if inputs.Token != "" {
		encodedToken := encodeBasicAuth(inputs.Token)
		c.Mask(inputs.Token)
		c.Mask(encodedToken)
		a.header = []gitcmd.Setting{gitcmd.NewSetting("http."+c.server.String()+"/.extraheader", "AUTHORIZATION: basic "+encodedToken)}
		if inputs.PersistCredentials {
			a.headerFile = filepath.Join(a.dir, filepath.Base(a.dir)+".config")
			err = gitcmd.AppendConfig(a.headerFile, a.header...)
		}
	}
	if inputs.SSHKey != "" {
		c.Mask(inputs.SSHKey)
		err = errors.Join(err, a.writeSSHKey(c.Tools.SSH, inputs))
	}
	return err
}

// writeSSHKey builds an SSH command that uses this key and none of the machine's keys or settings.
func (a *auth) writeSSHKey(ssh string, inputs checkoutspec.Inputs) error {
	key, hosts := filepath.Join(a.dir, "key"), filepath.Join(a.dir, "known_hosts")
	hostKeyChecking := "accept-new"
	if inputs.SSHStrict {
		hostKeyChecking = "yes"
	}
	a.sshCommand = gitcmd.QuoteShell(ssh, "-F", "none", "-i", key,
		"-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", "BatchMode=yes", "-o", "CheckHostIP=no",
		"-o", "StrictHostKeyChecking="+hostKeyChecking, "-o", `UserKnownHostsFile="`+filepath.ToSlash(hosts)+`"`)
	return errors.Join(
		os.WriteFile(key, []byte(strings.ReplaceAll(inputs.SSHKey, "\r\n", "\n")+"\n"), 0o600),
		os.WriteFile(hosts, []byte(inputs.SSHKnownHosts+"\n"+githubHostKey+"\n"), 0o600),
	)
}

// getCredentialSettings returns the settings for commands that contact the server.
func (c *checkout) getCredentialSettings() []gitcmd.Setting {
	if c.auth.header != nil || len(c.CredentialHelper) == 0 || !c.isEventServer() {
		return c.auth.header
	}
	scope := "credential." + c.server.String()
	return []gitcmd.Setting{gitcmd.NewSetting(scope+".helper", "!"+gitcmd.QuoteShell(c.CredentialHelper...)), gitcmd.NewSetting(scope+".useHttpPath", "true")}
}

// getPersistedSettings returns the settings that let later steps use the workflow's credentials in one repository.
func (c *checkout) getPersistedSettings(gitDir string) (settings []gitcmd.Setting) {
	if c.auth.sshCommand != "" && c.Inputs.PersistCredentials {
		settings = append(settings, gitcmd.NewSetting("core.sshCommand", c.auth.sshCommand))
	}
	if c.auth.headerFile == "" {
		return settings
	}
	for _, name := range c.listFinalPaths(gitDir) {
		pattern := strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(filepath.ToSlash(name))
		for _, dir := range []string{pattern, pattern + "/worktrees/*"} {
			settings = append(settings, gitcmd.NewSetting("includeIf.gitdir:"+dir+".path", c.auth.headerFile))
		}
	}
	return settings
}

// listFinalPaths returns the paths that a directory under buildDir has for later steps: on the host, and in a Docker action.
func (c *checkout) listFinalPaths(dir string) []string {
	relativePath, err := filepath.Rel(c.buildDir, dir)
	if err != nil {
		return []string{dir}
	}
	return []string{filepath.Join(c.realWorkspace, relativePath), filepath.Join("/github/workspace", relativePath)}
}

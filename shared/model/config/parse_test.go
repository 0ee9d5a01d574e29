package config_test

import (
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/model/config"
)

func TestParse_ReportsInvalidKey(t *testing.T) {
	for text, expected := range map[string]string{
		`profle = "local"`:                  `did you mean "profile"?`,
		"[run]\nparallle = 2":               `did you mean "parallel"?`,
		"[policy]\nunlocked-action = false": `did you mean "unlocked-actions"?`,
		"[[runners]]\nrun-on = 'a'":         `did you mean "runs-on"?`,
		"[[runners]]\nskip = true":          "entry 1 of runners",
		`profile = "cloud"`:                 `profile "cloud"`,
		"\n[run]\nparallel = 'two'":         "line 3",
		"[policy]\nunlocked-actions = 1":    "line 2",
		"token.ceiling = 'read'":            "token.ceiling must be a table",
		"policy.max-permissions = ['read']": "policy.max-permissions must be a table",
		"environments.live.variables = 'a'": "environments.live.variables must be a table",
		"runners = [{runs-on = 'a', queue = 'q', agents = 'x'}, {runs-on = 'b', queue = 'q', agents = {}}]": "runners.agents must be a table",
		"policy.deny-oidc = true\nPolicy.require-pins = true":                                               "policy is defined twice",
		"[runners]\nruns-on = 'a'": "runners must be a list of tables, each under [[runners]]",
		"[[run]]\nparallel = 1":    "run must be a table",
		"token.command = '/bin/a'": "token.command must be a list",
		"run.work-dir = ['/a']":    "run.work-dir must be a single value",
		"run.parallel = -1":        "out of range",
		"sources.cache-mib = -1":   "out of range",
		"run.tool-cache = '~/t'":   `run.tool-cache must be an absolute path, not "~/t"`,
		"run.work-dir = 'w'":       "run.work-dir must be an absolute path",
		"sources.cache-dir = 'c'":  "sources.cache-dir must be an absolute path",
		"node.path = './node'":     "node.path must start with an absolute path",
		"token.command = ['']":     "token.command must start with an absolute path",
	} {
		if _, err := config.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", text, err, expected)
		}
	}
}

func TestParse_SuggestsOnlySimilarKeys(t *testing.T) {
	if _, err := config.Parse("policy.a = 1"); err == nil || err.Error() != `unknown key "policy.a"` {
		t.Errorf("got %v, expected no suggestion", err)
	}
}

func TestParse_IgnoresCaseOfPolicyKeys(t *testing.T) {
	c, err := config.Parse("[Policy]\nDeny-OIDC = true")
	if err != nil {
		t.Fatal(err)
	}
	if p, err := c.TightenPolicy(config.Policy{}); err != nil || !p.DenyOIDC {
		t.Errorf("got %+v (error %v), expected OIDC denied", p, err)
	}
}

func TestTighten_NeverLoosensPolicy(t *testing.T) {
	c, err := config.Parse("[policy]\nunlocked-actions = false\ncheckout-ssh-key = true")
	if err != nil {
		t.Fatal(err)
	}
	if configured, err := c.ResolvePolicy(config.Local); err != nil || configured.UnlockedActions || !configured.CheckoutSSHKey {
		t.Errorf("the keys do not override the preset: %+v (error %v)", configured, err)
	}
	if p, err := c.TightenPolicy(config.Policy{UnlockedActions: true}); err != nil || p.UnlockedActions || p.CheckoutSSHKey {
		t.Errorf("got %+v (error %v), expected neither allowed", p, err)
	}
}

func TestTighten_KeepsForkCredentialsOnlyIfBothAllow(t *testing.T) {
	for _, c := range []struct {
		text                 string
		isAdmitted, expected bool
	}{
		{"", true, false},
		{"policy.deny-oidc = true", true, false},
		{"policy.fork-credentials = true", false, false},
		{"policy.fork-credentials = true", true, true},
	} {
		settings, err := config.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		actual, err := settings.TightenPolicy(config.Policy{ForkCredentials: c.isAdmitted})
		if err != nil || actual.ForkCredentials != c.expected {
			t.Errorf("%+v: got %t and error %v", c, actual.ForkCredentials, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("profile = 'hosted'\n[policy]\nisolate = 'forks'\n[[runners]]\nruns-on = 'a*'\n[variables]\nA = 'b'\n[run]\nx.y = 1")
	f.Add("[policy]\nunlocked-actions = false")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := config.Parse(text); err == nil {
			if _, err := c.ResolvePolicy(config.Hosted); err != nil {
				t.Errorf("a configuration that loaded fails later: %v", err)
			}
		}
	})
}

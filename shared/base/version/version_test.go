package version

import (
	"runtime/debug"
	"testing"
)

func TestResolve(t *testing.T) {
	for _, test := range []struct{ linked, module, expected string }{
		{"v1.2.3", "v0.1.0", "v1.2.3"},
		{"", "v0.1.0", "v0.1.0"},
		{"", "(devel)", "devel"},
		{"", "", "devel"},
	} {
		readBuildInfo := func() (*debug.BuildInfo, bool) {
			return &debug.BuildInfo{Main: debug.Module{Version: test.module}}, true
		}
		if actual := resolveVersion(test.linked, readBuildInfo); actual != test.expected {
			t.Errorf("resolve(%q) with module version %q = %q, expected %q", test.linked, test.module, actual, test.expected)
		}
	}
}

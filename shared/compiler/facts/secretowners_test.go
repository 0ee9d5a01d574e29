package facts

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestListOwnerCandidates_DerivesNamesFromKeys(t *testing.T) {
	for name, c := range map[string]struct{ keys, knownNames, expected []string }{
		"key without a prefix": {[]string{"TOKEN"}, []string{"production"}, nil},
		"one word":             {[]string{"PRODUCTION_KEY", "PRODUCTION_URL"}, nil, []string{"production"}},
		"leading digit":        {[]string{"_2ND_KEY"}, nil, []string{"2nd"}},
		"several words":        {[]string{"LIVE_EU_KEY"}, nil, []string{"live", "live-eu", "live_eu", "live/eu", "live.eu", "live eu"}},
		"known names first":    {[]string{"A_B_KEY"}, []string{"other", "A+B", "A"}, []string{"A+B", "A", "a-b", "a_b", "a/b", "a.b", "a b"}},
	} {
		if diff := cmp.Diff(c.expected, listOwnerCandidates(c.keys, c.knownNames)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}

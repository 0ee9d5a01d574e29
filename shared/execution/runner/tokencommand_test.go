//go:build !windows

package runner

import (
	"errors"
	"testing"
)

func TestTokenCommand_MarksPersonalTokensAsUnscoped(t *testing.T) {
	for output, expected := range map[string]bool{
		"ghs_installation": false, "opaque": false,
		"ghp_classic": true, "github_pat_fine": true, "gho_oauth": true, `{"token":"ghu_user"}`: true,
	} {
		token, err := TokenCommand{"echo", output}.IssueToken(t.Context(), TokenRequest{})
		requireNoError(t, err)
		assertEqual(t, output, expected, token.Unscoped)
	}
}

func TestTokenCommand_DistinguishesDenialFromOutage(t *testing.T) {
	for script, expected := range map[string]struct {
		isDenial bool
		message  string
	}{
		"echo partial; echo cannot record partial >&2; exit 1": {true, "exit status 1: cannot record ***"},
		"echo unavailable >&2; exit 75":                        {false, "exit status 75: unavailable"},
		"echo two words":                                       {true, "must print one token"},
		"echo '{'":                                             {true, "does not describe a token"},
	} {
		_, err := TokenCommand{"sh", "-c", script}.IssueToken(t.Context(), TokenRequest{})
		if err == nil {
			t.Fatalf("%s: expected an error", script)
		}
		assertEqual(t, script, expected.isDenial, errors.Is(err, ErrNoToken))
		assertContains(t, err.Error(), expected.message)
	}
}

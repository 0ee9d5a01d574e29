package checkout

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// The hard link stands for a Git process that opened the file before the renewal.
func TestRenewToken_ReplacesFileAtomically(t *testing.T) {
	tempDir := t.TempDir()
	path, linkPath := filepath.Join(tempDir, authPrefix+"1", authPrefix+"1.config"), filepath.Join(tempDir, "link")
	err := errors.Join(
		os.Mkdir(filepath.Dir(path), 0o700),
		os.WriteFile(path, []byte("basic "+encodeBasicAuth("old-token")), 0o600),
		os.Link(path, linkPath),
		RenewToken(tempDir, "old-token", "new", func(string) {}),
	)
	if err != nil {
		t.Fatal(err)
	}
	for name, token := range map[string]string{path: "new", linkPath: "old-token"} {
		if actual, err := os.ReadFile(name); string(actual) != "basic "+encodeBasicAuth(token) {
			t.Errorf("%s: expected the header for %s, got %q, %v", name, token, actual, err)
		}
	}
}
